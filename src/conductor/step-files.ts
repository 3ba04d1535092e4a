import type { Task } from "../domain/task.ts";
import { fileMatcher } from "../files/path-matcher.ts";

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
