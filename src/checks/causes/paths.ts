import { accessSync, constants, existsSync, readdirSync, statSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { dirname, join, relative } from "node:path";
import { bestEffort } from "../../system/best-effort.ts";
import { isInside } from "../../system/inside.ts";
import { hasSecretName } from "../../system/secret-names.ts";
import type { Cause, Failure } from "./failure.ts";
import { hiddenCause } from "./hidden.ts";
import { type NamedPath, namedPaths } from "./named-paths.ts";

const BUILD_ROOT =
  /^(?:Cargo\.toml|go\.(?:mod|work)|package\.json|pom\.xml|pyproject\.toml|CMakeLists\.txt)$/;
/** Landlock answers `test -r` with yes, so this opens the thing. */
const OPEN = 'if [ -d "$1" ]; then ls "$1"; else true <"$1"; fi';
const MOST_PATHS = 20;

/** Files that the user has and the check has not. */
export async function pathCauses(failure: Failure): Promise<Cause[]> {
  const named = new Map(namedPaths(failure).map((each) => [each.path, each]));
  const likely = [...named.values()].filter(({ path, isWritten }) =>
    existsSync(isWritten ? dirname(path) : path),
  );
  const causes: Cause[] = [];
  let probes = 0;
  const lacks = async (path: string): Promise<boolean> =>
    ++probes <= MOST_PATHS && !(await failure.succeeds(["sh", "-c", OPEN, "sh", asSeen(failure, path)]));
  for (const each of likely) {
    const { root, top } = failure.workspaces;
    const cause = await (isInside(top, each.path) ? inRepository : outside)(failure, each, lacks);
    if (cause && !isInside(each.path, root)) causes.push(cause);
  }
  return causes;
}

type Lacks = (path: string) => Promise<boolean>;

async function inRepository(failure: Failure, { path }: NamedPath, lacks: Lacks): Promise<Cause | undefined> {
  const { workspaces } = failure;
  const { root, top, project } = workspaces;
  const isHidden = project.hidden.some((each) => isInside(each.path, path)) || hasSecretName(path);
  if (!existsSync(path) || (isInside(root, path) && !isHidden) || !(await lacks(path))) return undefined;
  const isStillSaid = (again: Failure): boolean => namedPaths(again).some((each) => each.path === path);
  if (isHidden) return { ...hiddenCause(workspaces, path), trial: { standIn: { path }, isStillSaid } };
  return {
    need: "it needs files of the repository that are outside the project",
    step: `Use --project ${JSON.stringify(folderWithBoth(root, path, top))}, which has ${relative(root, path)} too.`,
  };
}

async function outside(failure: Failure, named: NamedPath, lacks: Lacks): Promise<Cause | undefined> {
  const { path, isWritten, isRefused } = named;
  const { sandbox, settings, home } = failure.workspaces;
  const stats = bestEffort(() => statSync(path));
  const wanted = stats ? path : dirname(path);
  const crowded = [failure.env.HOME ?? homedir(), tmpdir(), "/tmp"];
  if (isInside(home, path) || crowded.some((folder) => isInside(wanted, folder))) return undefined;
  const isGranted = (grants: readonly string[]): boolean => grants.some((grant) => isInside(grant, path));
  if (isGranted(settings.grants.write)) return undefined;
  if (stats?.isSocket())
    return sandbox?.confines.files
      ? { need: `it needs the service at ${path}`, grant: { write: [path] } }
      : undefined;
  // To open a pipe or a device could wait for ever.
  if (stats && !stats.isFile() && !stats.isDirectory()) return undefined;
  if (isWritten)
    return may(wanted, constants.W_OK) && ((isRefused && sandbox?.confines.files) || (await lacks(wanted)))
      ? { need: `it writes to ${wanted}, outside its copy`, grant: { write: [wanted] } }
      : undefined;
  return !isGranted(settings.grants.read) && may(path, constants.R_OK) && (await lacks(path))
    ? { need: `it reads ${path}, outside its copy`, grant: { read: [path] } }
    : undefined;
}

/** Where the copy is not at the project's path, the same relative way leads somewhere else. */
function asSeen({ workspaces: { root, sandbox } }: Failure, path: string): string {
  return sandbox?.confines.files ? path : relative(root, path);
}

function may(path: string, mode: number): boolean {
  return bestEffort(() => accessSync(path, mode) ?? true) ?? false;
}

/** The nearest from which a build starts, such as a Cargo workspace's. */
function folderWithBoth(root: string, path: string, top: string): string {
  let folder = dirname(root);
  const fits = (): boolean =>
    isInside(folder, path) && readdirSync(folder).some((name) => BUILD_ROOT.test(name));
  while (folder !== top && !fits()) folder = join(folder, "..");
  return folder;
}
