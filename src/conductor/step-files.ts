import type { Task } from "../domain/task.ts";
import { pathMatcher } from "../files/path-matcher.ts";

/** Whether a path is one of `patterns`, lies in a folder that one names, or matches one as a glob. */
export function fileMatcher(patterns: readonly string[]): (path: string) => boolean {
  const plain = patterns.map((pattern) => pattern.replace(/^\.\/|\/$/g, "")).filter(Boolean);
  const matchers = plain.map((pattern) => pathMatcher(`./${pattern}`));
  // A name such as app/[id] is also a glob, which does not match it.
  return (path) =>
    plain.some((named) => path === named || path.startsWith(`${named}/`)) ||
    matchers.some((matches) => matches(path));
}

export function attachedPaths({ files = [], images = [] }: Task): string[] {
  return [...files, ...images].map(({ path }) => path);
}

/** `task` with only the attachments that a step's `files` name. */
export function withFiles(task: Task, patterns: readonly string[] | undefined): Task {
  if (!patterns) return task;
  const isGiven = fileMatcher(patterns);
  return {
    ...task,
    files: task.files?.filter(({ path }) => isGiven(path)),
    images: task.images?.filter(({ path }) => isGiven(path)),
  };
}
