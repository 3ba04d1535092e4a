import type { Task, TextFile } from "../../domain/task.ts";
import { withLineNumbers } from "../../events/prompt-text.ts";
import { diffSections } from "../../files/diff-sections.ts";
import type { StepRequest } from "../../pool/worker.ts";

/** A step's note names its part of the review, as "part 2/4", and a part of that part as "part 2/4 1/3". */
export function partNote(outer: string | undefined, index: number, count: number): string {
  return `${outer ?? "part"} ${index + 1}/${count}`;
}

/** The files to review in the part that `note` names, each with the length of its changes or, with no diff, of its text. */
export function filesUnderReview({ files = [] }: Task, note = ""): Map<string, number> {
  const changes = files.filter(({ isDiff }) => isDiff).flatMap(({ text }) => diffSections(text).sections);
  let lengths = new Map<string, number>();
  for (const { path, text } of changes.length > 0 ? changes : files)
    lengths.set(path, (lengths.get(path) ?? 0) + text.length);
  for (const [, number, count] of note.matchAll(/(\d+)\/(\d+)/g))
    lengths = new Map(divide([...lengths], Number(count))[Number(number) - 1]);
  return lengths;
}

export function totalOf(lengths: Iterable<readonly [string, number]>): number {
  return [...lengths].reduce((sum, [, length]) => sum + length, 0);
}

/** Into runs of about one length, since files that are neighbours belong together. None is empty, if there are enough. */
function divide(files: [string, number][], count: number): [string, number][][] {
  const parts: [string, number][][] = [];
  for (let left = Math.min(count, files.length); left > 1; left--) {
    let room = totalOf(files) / left;
    const fitting = files.findIndex(([, length]) => (room -= length) < -length / 2);
    parts.push(files.splice(0, Math.min(Math.max(1, fitting), files.length - left + 1)));
  }
  return [...parts, files];
}

/** What to show a worker who is concerned only with `paths`. Attachments that are not under review stay, as context. */
export function narrowedTo(
  paths: ReadonlySet<string>,
  task: Task,
): Required<Pick<StepRequest, "task" | "brief">> {
  const { files = [] } = task;
  const all = filesUnderReview(task);
  if ([...all.keys()].every((path) => paths.has(path))) return { task, brief: [] };
  const isKept = ({ path, isDiff }: TextFile): boolean => !isDiff && (paths.has(path) || !all.has(path));
  const brief = files
    .filter(({ isDiff }) => isDiff)
    .flatMap((diff) => {
      const { head, sections } = diffSections(diff.text);
      const own = sections.filter(({ path }) => paths.has(path)).map(({ text }) => text);
      const text = withLineNumbers({ ...diff, text: `${head && `${head}\n`}${own.join("")}` });
      return own.length > 0
        ? `\n\n<part_of_diff path=${JSON.stringify(diff.path)}>\n${text}\n</part_of_diff>`
        : [];
    });
  return { task: { ...task, files: files.filter(isKept) }, brief };
}

/** The tracked files in which the project differs from the revision under review, and whether the diff covers one. */
export function driftOf({ files = [] }: Task): { paths: string[]; isInDiff: boolean } {
  const sources = files.flatMap(({ source }) => (source && "commit" in source ? source : []));
  return {
    paths: sources.flatMap(({ drifted = [] }) => drifted),
    isInDiff: sources.some(({ drifted, paths }) => drifted?.some((path) => paths.includes(path))),
  };
}
