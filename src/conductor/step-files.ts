import type { Task, TextFile } from "../domain/task.ts";
import { joinPieces } from "../files/cut-material.ts";
import { originOf, parseRange, partOf } from "../files/file-parts.ts";
import { fileMatcher } from "../files/path-matcher.ts";

const byPath = new WeakMap<readonly TextFile[], Map<string, TextFile[]>>();

/** `task` with only the attachments, or the ranges of them, that a step's `files` name. */
export function withFiles(task: Task, patterns: readonly string[] | undefined): Task {
  if (!patterns) return task;
  const { files = [] } = task;
  const named = filesByPath(files);
  const given = new Map<TextFile, TextFile[]>();
  const globs: string[] = [];
  for (const pattern of patterns) {
    const [path, take] = (!named.has(pattern) && parseRange(pattern)) || [pattern];
    const found = named.get(path);
    if (!found) globs.push(pattern);
    for (const file of found ?? [])
      given.set(file, [...(given.get(file) ?? []), ...[(take ? take(file) : file) ?? []].flat()]);
  }
  const isMatched = fileMatcher(globs);
  return {
    ...task,
    files: task.files?.flatMap((file) =>
      globs.length > 0 && isMatched(file.path) ? file : withoutOverlap(given.get(file)),
    ),
    images: task.images?.filter(({ path }) => isMatched(path)),
  };
}

function filesByPath(files: readonly TextFile[]): Map<string, TextFile[]> {
  const known = byPath.get(files);
  if (known) return known;
  const named = new Map<string, TextFile[]>();
  for (const file of files) named.set(file.path, [...(named.get(file.path) ?? []), file]);
  byPath.set(files, named);
  return named;
}

function withoutOverlap(parts: readonly TextFile[] = []): readonly TextFile[] {
  if (parts.length < 2) return parts;
  let end = 0;
  const apart = parts
    .toSorted((a, b) => originOf(a).from - originOf(b).from)
    .flatMap((part) => {
      const { whole, from, to } = originOf(part);
      const start = end;
      end = Math.max(end, to);
      return to <= start ? [] : from >= start ? part : partOf(whole, start, to);
    });
  return joinPieces(apart);
}
