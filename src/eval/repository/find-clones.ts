import { statSync } from "node:fs";
import { basename, dirname, join, posix, resolve } from "node:path";
import { resolvePath } from "../../config/location.ts";
import { ConductorError } from "../../errors.ts";
import { realPathOf } from "../../sandbox/links.ts";
import { bestEffort } from "../../system/best-effort.ts";
import { pathFrom } from "../../system/inside.ts";
import { keptCopiesOf } from "../../system/replace-keeping.ts";
import { printable } from "../../text/printable.ts";
import { oneLine } from "../../text/shorten.ts";
import { groupBy } from "../report/group-by.ts";
import type { EvalTask, TaskRepository } from "../tasks/task.ts";
import { Clone } from "./clone.ts";
import { inFolder } from "./task-check.ts";

interface Sources {
  repos: string | undefined;
  /** All the task files, and the one that holds a task. */
  files: readonly string[];
  fileOf(id: string): string;
}

type InRepository = EvalTask & { repository: TaskRepository };

/** The tasks with their projects and commits as this machine has them. Throws for one that it lacks. */
export async function withClones(tasks: readonly EvalTask[], sources: Sources): Promise<EvalTask[]> {
  const concealed = [
    ...new Set(
      sources.files
        .flatMap(withOtherPart)
        .flatMap((file) => [file, ...keptCopiesOf(file)])
        .map((file) => realPathOf(resolve(file))),
    ),
  ];
  const fault = ({ id }: EvalTask, why: string): ConductorError =>
    new ConductorError(
      "invalid_input",
      printable(`${sources.fileOf(id)}, task "${oneLine(id, 60)}": ${why}`),
    );
  const folderOf = (task: InRepository): string => {
    const { name, folder } = task.repository;
    const beside = [dirname(sources.fileOf(task.id)), "."].map((start) => resolvePath(folder, start));
    const found = cloneIn(sources.repos, name) ?? (folder === "" ? undefined : beside.find(isFolder));
    if (found !== undefined) return realPathOf(found);
    throw fault(
      task,
      folder === ""
        ? `it needs a clone of ${name}. Put one in ${join(sources.repos ?? "FOLDER", name.replace("/", "__"))}${sources.repos ? "" : ", and pass --repos FOLDER"}.`
        : `there is no folder ${beside[0]}. Correct "project", or pass --repos with a folder that holds ${name}.`,
    );
  };

  const found = new Map<EvalTask, TaskRepository>();
  const inRepositories = tasks.filter((task): task is InRepository => task.repository !== undefined);
  for (const [folder, group] of groupBy(inRepositories, folderOf)) {
    const revisions = group.map(({ repository }) => repository.commit ?? "");
    const clone = revisions.some(Boolean) ? await Clone.at(folder) : undefined;
    const commits = (await clone?.commitsOf(revisions)) ?? [];
    for (const [at, task] of group.entries()) {
      const [revision, commit] = [revisions[at], commits[at]];
      const repository = { ...task.repository, folder, concealed };
      if (!revision) found.set(task, repository);
      else if (!clone) throw fault(task, `${folder} is no git repository. Clone it, or leave "commit" out.`);
      else if (!commit) throw fault(task, lacks(clone.top, revision));
      else found.set(task, { ...fromTop(repository, clone.top), commit });
    }
  }
  return tasks.map((task) => (found.has(task) ? { ...task, repository: found.get(task) } : task));
}

/** A runner's own clone of a trial's repository. */
export async function ownClone(
  repository: TaskRepository,
  repos: string | undefined,
): Promise<TaskRepository> {
  const { name, commit = "" } = repository;
  const folder = cloneIn(repos, name);
  const clone = folder === undefined ? undefined : await Clone.at(folder);
  // A folder that merely lies in a repository does not offer it.
  if (!clone || clone.top !== realPathOf(folder ?? ""))
    throw new ConductorError(
      "invalid_config",
      `It has no clone of ${oneLine(name, 100)}. Start it with --repos and a folder that holds one.`,
    );
  const [known] = await clone.commitsOf([commit]);
  if (!known) throw new ConductorError("invalid_config", lacks(clone.top, commit));
  return { ...repository, folder: clone.top, concealed: [] };
}

/** A past commit is staged whole, since a folder's neighbours are of that commit too. */
export function fromTop(repository: TaskRepository, top: string): TaskRepository {
  const { folder, check, files } = repository;
  const prefix = pathFrom(top, folder);
  if (prefix === "") return repository;
  return {
    ...repository,
    name: basename(top),
    folder: top,
    check: check && inFolder(prefix, check),
    files: files?.map((file) => file.replace(/^(!?)(.*)/s, (_, not, path) => not + posix.join(prefix, path))),
  };
}

/** `name` may be "owner/project". It never leads out of `repos`. */
function cloneIn(repos: string | undefined, name: string): string | undefined {
  const parts = name.split("/");
  if (repos === undefined || parts.some((part) => /^\.{0,2}$|\\/.test(part))) return undefined;
  return [parts.join("__"), name, parts.at(-1)]
    .flatMap((each) => [resolve(repos, `${each}`), resolve(repos, `${each}.git`)])
    .find(isFolder);
}

/** `conductor tasks` writes two files, and the newer one's patches show the older one's fixes. */
function withOtherPart(file: string): string[] {
  return ["train", "test"].map((part) => file.replace(/(?<=\.)(?:train|test)(?=\.jsonl$)/, part));
}

function lacks(top: string, revision: string): string {
  return `${top} has no commit ${oneLine(revision, 60)}. Fetch its whole history, as with git fetch --unshallow.`;
}

function isFolder(path: string): boolean {
  return bestEffort(() => statSync(path).isDirectory()) ?? false;
}
