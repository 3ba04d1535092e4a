import { posix } from "node:path";
import type { Finding } from "../../domain/finding.ts";
import type { Task, TextFile } from "../../domain/task.ts";
import { linesOf } from "../../events/prompt-text.ts";
import { type DiffSection, diffSections } from "../../files/diff-sections.ts";
import { FILE_LIMITS } from "../../files/limits.ts";
import { ProjectFiles } from "../../files/project-files.ts";
import { readContent } from "../../files/read-file.ts";
import { countOf } from "../../text/format.ts";
import type { Workspaces } from "../../workspace/workspaces.ts";
import { DOUBT } from "./doubts.ts";
import { driftOf } from "./material.ts";
import { withoutPrefix } from "../../files/git-path.ts";

/** What a review has of one file. */
interface Known {
  file: string;
  /** The whole, or ranges. */
  attached: TextFile[];
  changes: DiffSection[];
  /** As the project has them. */
  lines: string[] | undefined;
}

/** Gives each finding its file's proper path, and says what keeps it from being confirmed so far. */
export async function locate(
  findings: readonly Finding[],
  task: Task,
  given: Workspaces | undefined,
): Promise<Finding[]> {
  if (findings.length === 0) return [];
  const workspaces = task.project && given;
  const { files = [] } = task;
  const texts = files.filter(({ isDiff }) => !isDiff);
  const diffs = files.filter(({ isDiff }) => isDiff);
  const isOurs = ({ source }: TextFile): boolean => source !== undefined && "commit" in source;
  const sectionsOf = (some: { text: string }[]): DiffSection[] =>
    some.flatMap(({ text }) => diffSections(text).sections);
  // A diff that was piped, named or pasted may never have been applied.
  const foreign = sectionsOf([task, ...diffs.filter((diff) => !isOurs(diff))]);
  const sections = [...sectionsOf(diffs.filter(isOurs)), ...foreign];
  const named = [...new Set([...texts, ...sections].map(({ path }) => path))];

  const find = async (written: string): Promise<Known | undefined> => {
    let inDiffOnly: Known | undefined;
    for (const file of readingsOf(written, named, workspaces)) {
      const lines = workspaces && (await projectLines(workspaces, file));
      const attached = texts.filter(({ path }) => path === file);
      const changes = sections.filter(({ path }) => path === file || workspaces?.shown(path) === file);
      if (lines || attached.length > 0) return { file, attached, changes, lines };
      if (changes.length > 0) inDiffOnly ??= { file, attached, changes, lines };
    }
    return inDiffOnly;
  };

  const drift = driftOf(task);
  const unapplied = new Set<string>();
  let isOtherCode = drift.isInDiff;
  for (const path of workspaces ? new Set(foreign.map((section) => section.path)) : []) {
    const known = await find(path);
    if (!known || isApplied(known)) continue;
    unapplied.add(known.file);
    // One that the copy lacks may only be hidden.
    isOtherCode ||= known.lines !== undefined;
  }

  const doubtOf = (known: Known | undefined, line: number): string => {
    if (!known) return `${DOUBT.location} the review has no such file.`;
    const differs = drift.paths.includes(known.file) || unapplied.has(known.file);
    const misplaced = whyMisplaced(differs ? { ...known, lines: undefined } : known, line);
    if (misplaced) return `${DOUBT.location} ${misplaced}.`;
    if (!workspaces) return `${DOUBT.unrunnable} the review was given no project.`;
    if (differs || isOtherCode)
      return `${DOUBT.unrunnable} the project's files are not as the diff leaves them. Check out or apply the change first.`;
    if (!workspaces.sandbox) return `${DOUBT.unrunnable} there is no sandbox.`;
    return `${DOUBT.untried} no step verified it.`;
  };

  const located: Finding[] = [];
  for (const finding of findings) {
    const known = await find(finding.file);
    located.push({ ...finding, file: known?.file ?? finding.file, doubt: doubtOf(known, finding.line) });
  }
  return located;
}

/** The paths that a model may mean, the most literal first. */
function readingsOf(written: string, named: readonly string[], workspaces: Workspaces | undefined): string[] {
  const path = posix.normalize(written.replaceAll("\\", "/"));
  const isAbsolute = /^(?:\w:)?\//.test(path);
  const bare = [path, withoutPrefix(path)];
  const root = workspaces?.root.replaceAll("\\", "/");
  const inProject = root && path.startsWith(`${root}/`) ? [path.slice(root.length + 1)] : [];
  const fromTop =
    workspaces && !isAbsolute && !path.startsWith("../") ? bare.map((each) => workspaces.shown(each)) : [];
  // Such as the path in a worker's own copy, or a file's name alone.
  const under = isAbsolute
    ? named.filter((each) => path.endsWith(`/${each}`)).sort((a, b) => b.length - a.length)
    : [];
  const above = named.filter((each) => bare.some((end) => each.endsWith(`/${end}`)));
  return [...new Set([...inProject, ...under, ...bare, ...fromTop, ...(above.length === 1 ? above : [])])];
}

/** From the run's own copy, which holds no hidden or excluded file. */
async function projectLines(
  { project, root, secrets }: Workspaces,
  path: string,
): Promise<string[] | undefined> {
  const found = await new ProjectFiles(project.copy.at(root)).find(path);
  const content = "real" in found ? await readContent(found.real, FILE_LIMITS.sourceBytes) : undefined;
  // Keys are hidden in the diff that these lines are compared with.
  return content?.kind === "text" ? linesOf(secrets.hide(content.text)) : undefined;
}

/** Whether the project has the file as a diff leaves it. Of a series of commits, only the last need match. */
function isApplied({ changes, lines }: Known): boolean {
  return changes.some(({ isDeleted, shown }) =>
    isDeleted ? !lines : [...shown].every(([number, text]) => lines?.[number - 1]?.trim() === text.trim()),
  );
}

function whyMisplaced({ attached, changes, lines }: Known, line: number): string | undefined {
  const whole = attached.find(({ firstLine }) => !firstLine);
  const length = (whole ? linesOf(whole.text) : lines)?.length;
  // A file that is gone has no line to cite.
  if (length === undefined && changes.some(({ isDeleted }) => isDeleted)) return undefined;
  if (line < 1) return "it names no line";
  if (length !== undefined) return line > length ? `the file has ${countOf(length, "line")}` : undefined;
  const isShown =
    attached.some(
      ({ text, firstLine = 1 }) => firstLine <= line && line < firstLine + linesOf(text).length,
    ) || changes.some(({ shown }) => shown.has(line));
  return isShown ? undefined : "the review was not given that line";
}
