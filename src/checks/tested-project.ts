import { relative } from "node:path";
import type { RunSpec } from "../domain/spec.ts";
import { repositoryOf } from "../files/ignore-rules.ts";

/** Where a patch's paths do not start at its repository's top, as before 0.3.0, `git apply` skips them and exits with 0. */
export function gitApplyCaveat({ workspace }: RunSpec): string | undefined {
  const top = workspace && repositoryOf(workspace.top);
  const folder = top && relative(top, workspace.top).replaceAll("\\", "/");
  return folder
    ? `The project is inside a larger repository, so git apply changes nothing unless it is given --directory=${JSON.stringify(folder)}.`
    : undefined;
}
