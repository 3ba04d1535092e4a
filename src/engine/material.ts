import { ConductorError } from "../errors.ts";
import { SKIPPED_FILE } from "../events/result.ts";
import type { RunRecord } from "../events/run-record.ts";
import type { Stage } from "../domain/spec.ts";
import type { Exclusion, Project, Task, Turn } from "../domain/task.ts";
import { isInside } from "../system/inside.ts";
import type { OwnParts, TaskOptions } from "./request.ts";

/** Who is asking, which decides what they may ask for. */
export interface Caller {
  /** An MCP or HTTP caller: it cannot raise the budget, and attaches files only from `roots`. */
  remote?: { roots: string[]; cwd?: string };
  /** The user at a terminal, whose check may be any command line. */
  mayRunCommands?: boolean;
  /** An experiment, which shows the project in this way. */
  stage?: Stage;
  /** A program, through the library. */
  own?: OwnParts;
  metadata?: Record<string, unknown>;
}

/** `asked` with what the options attach, and with what it takes over from the run that it follows up. */
export async function withMaterial(
  asked: Task,
  { files: given = [], diff, project: named, strategy }: TaskOptions,
  { remote }: Caller,
  earlier: RunRecord | undefined,
): Promise<{ task: Task; warnings: string[]; exclusions: Exclusion[] }> {
  const task = earlier ? { ...asked, history: historyAfter(earlier) } : { ...asked };
  const before = earlier?.spec.task;
  const cwd = remote?.cwd ?? process.cwd();
  const folder = named ?? before?.project?.root;
  const exclusions = [...(earlier?.spec.workspace?.exclude ?? [])];
  const patterns = [...given];
  if (folder !== undefined) {
    const { parsePatterns } = await import("../files/patterns.ts");
    const negations = patterns.filter((pattern) => pattern.startsWith("!"));
    exclusions.push(...(await parsePatterns(negations, cwd, cwd, remote?.roots)).exclusions);
    task.project = await openProject(folder, cwd, remote?.roots, exclusions);
    const hasOther = negations.length < given.length || diff || asked.files?.length || before?.files?.length;
    if (strategy === "divide" && !hasOther) patterns.push(task.project.root);
  }
  if (patterns.length === 0 && diff === undefined && !before && !asked.files?.length)
    return { task, warnings: [], exclusions };

  const { attachFiles } = await import("../files/attach.ts");
  const { files, images, skipped, notes } = await attachFiles(patterns, {
    cwd,
    roots: remote?.roots,
    project: task.project?.root,
    diff,
    given: [...(asked.files ?? []), ...(asked.images ?? [])],
    earlier: [...(before?.files ?? []), ...(before?.images ?? [])],
  });
  const warnings = [...notes, ...skipped.map(({ path, reason }) => `${SKIPPED_FILE}${path} (${reason}).`)];
  return { task: { ...task, files, images }, warnings, exclusions };
}

/** All is read from the staged files and from nowhere else. Workers know them by the path of `project`, a real one. */
export async function withStagedMaterial(
  asked: Task,
  { files = [], project: root = "" }: TaskOptions,
  { past, concealed }: Stage,
): ReturnType<typeof withMaterial> {
  const folder = past?.folder ?? root;
  const leftOut = concealed.filter((path) => isInside(folder, path)).map((path) => `!${path}`);
  const options = { project: folder, files: [...files, ...leftOut] };
  const found = await withMaterial(asked, options, { remote: { roots: [folder], cwd: folder } }, undefined);
  const project = found.task.project && { ...found.task.project, root };
  return { ...found, task: { ...found.task, project } };
}

/** Every text of a task that came from outside. */
export function textsOf({ text, instructions = "", history = [], files = [], project }: Task): string[] {
  return [text, instructions, project?.guide ?? "", ...[...history, ...files].map((each) => each.text)];
}

async function openProject(
  named: string,
  cwd: string,
  roots: string[] | undefined,
  exclusions: readonly Exclusion[],
): Promise<Project> {
  const [{ locateProject }, { projectGuide, projectMap }, { realPaths }, { exclusionsOf }] =
    await Promise.all([
      import("../files/locate.ts"),
      import("../files/project-map.ts"),
      import("../files/roots.ts"),
      import("../files/patterns.ts"),
    ]);
  const root = await locateProject(named, cwd, roots && (await realPaths(roots)));
  const isExcluded = exclusionsOf(exclusions, root);
  return { root, map: await projectMap(root, isExcluded), guide: await projectGuide(root, isExcluded) };
}

/** The conversation that a follow-up of this run continues. */
function historyAfter({ spec: { task }, result }: RunRecord): Turn[] {
  if (result.status === "running" || result.answer === null) {
    throw new ConductorError(
      "invalid_input",
      `Run ${result.id} is ${result.status} and has no answer to follow up yet.`,
    );
  }
  return [
    ...(task.history ?? []),
    { role: "user", text: task.text },
    { role: "assistant", text: result.answer },
  ];
}
