import { relative } from "node:path";
import type { RunSpec } from "../domain/spec.ts";
import { repositoryOf } from "../files/ignore-rules.ts";

/** The folder in whose copy a run's patches are tested. */
export function projectOf({ check, task }: RunSpec): string | undefined {
  if (!check || "inProcess" in check) return undefined;
  return "name" in check ? check.applyTo : task.project?.root;
}

/** A patch's paths start at the project. Where that is not a repository's top, `git apply` skips them and exits with 0. */
export function gitApplyCaveat(spec: RunSpec): string | undefined {
  const project = projectOf(spec);
  const top = project && repositoryOf(project);
  const folder = top && relative(top, project).replaceAll("\\", "/");
  return folder
    ? `The project is inside a larger repository, so git apply changes nothing unless it is given --directory=${JSON.stringify(folder)}.`
    : undefined;
}
