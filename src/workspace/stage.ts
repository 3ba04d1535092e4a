// An experiment's workers get a project as it once was. The user's folder holds its future: in its sources, its build
// output and its tools' caches. So only the dependencies are taken from there.
import { existsSync, realpathSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, delimiter, dirname, join, relative } from "node:path";
import type { Stage, WorkspaceSpec } from "../domain/spec.ts";
import { ConductorError } from "../errors.ts";
import { realPathOf } from "../sandbox/links.ts";
import type { Grants } from "../sandbox/sandbox.ts";
import type { Environment } from "../system/environment.ts";
import { isInside } from "../system/inside.ts";
import { isToolCache } from "./kinds.ts";
import { isInstalledCopy } from "./own-packages.ts";
import { repositoryFacts } from "./repository.ts";
import { type Support, type Survey, type SurveyRules, survey } from "./survey.ts";

/** An installer writes it, and many packages do not import without it. */
const VERSION_FILE = /^_?_version_*\.py$/;

/** What `root` would hold if its files were those of `folder`. */
export async function surveyPast(root: string, folder: string, rules: SurveyRules): Promise<Survey> {
  const inProject = (path: string): string => join(root, relative(folder, path));
  const inPast = (path: string): string => join(folder, relative(root, path));
  const { tracked } = await repositoryFacts(root, root);
  const [now, then] = await Promise.all([
    survey(root, { ...rules, isTracked: (path) => tracked.has(path) }),
    survey(folder, {
      ...rules,
      isTracked: () => true,
      isExcluded: (path) => rules.isExcluded(inProject(path)),
    }),
  ]);
  const hasPlace = ({ path }: { path: string }): boolean =>
    !tracked.has(path) && !existsSync(inPast(path)) && existsSync(dirname(inPast(path)));
  const installed = now.support.filter(({ path, isWhole }) => isWhole || VERSION_FILE.test(basename(path)));
  return {
    sources: then.sources.map(inProject),
    support: [
      ...then.support.map((each) => ({ source: each.path, ...each, path: inProject(each.path) })),
      ...installed.filter(hasPlace),
    ],
    hidden: [
      ...then.hidden.map((each) => ({ ...each, path: inProject(each.path) })),
      // A grant may ask for these.
      ...now.hidden.filter((each) => each.why === "secret" && hasPlace(each)),
    ],
  };
}

/** Tells what must be left out of one folder of dependencies, which may itself lie in a concealed checkout. */
export function concealedIn(
  { path: folder, isWhole }: Support,
  stage: Stage | undefined,
): ((path: string, isFolder: boolean) => boolean) | undefined {
  const concealed = new Set(stage?.concealed.filter((path) => isInside(folder, path)));
  const own = isWhole ? stage?.past?.packages : undefined;
  if (!own) return concealed.size > 0 ? (path) => concealed.has(path) : undefined;
  return (path, isFolder) => concealed.has(path) || isToolCache(path) || isInstalledCopy(own, path, isFolder);
}

/** The variables and grants of a staged project's commands. Throws for a grant that would show other copies. */
export function onStage({
  spec: { root, stage },
  env,
  grants,
}: {
  spec: WorkspaceSpec;
  env: Environment;
  grants: Grants;
}): { env: Environment; grants: Grants } {
  if (!stage) return { env, grants };
  const temp = realpathSync(tmpdir());
  const wide = [...grants.read, ...grants.write].find((path) => isInside(realPathOf(path), temp));
  if (wide !== undefined)
    throw new ConductorError(
      "invalid_config",
      `sandbox: the grant of ${wide} would show workers the copies in which hidden tests run. Grant less, or set TMPDIR to a folder outside it.`,
    );
  const closed = [...stage.concealed, ...(stage.past ? [root] : [])];
  const isOpen = (path: string): boolean => !closed.some((folder) => isInside(folder, realPathOf(path)));
  return {
    env: { ...env, PATH: [...stage.programs, env.PATH].filter(Boolean).join(delimiter) },
    // What is written is the user's own file, where what is read of the project is a copy.
    grants: { ...grants, write: grants.write.filter(isOpen) },
  };
}
