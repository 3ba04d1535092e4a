// What names the project by its path, and cannot be led to a copy, would test the user's files whatever a patch does.
import { join } from "node:path";
import { ConductorError } from "../errors.ts";
import { isInside } from "../system/inside.ts";
import { smallText } from "../system/small-text.ts";
import { editableInstalls, namedIn } from "../workspace/editable-installs.ts";
import type { Workspaces } from "../workspace/workspaces.ts";
import { scriptsOf } from "./check-scripts.ts";

/** Each keeps Python from the hook that leads editable installs to the copy. */
const DROPS_PYTHONPATH =
  /\bPYTHONPATH\s*:?=(?!\S*\$[{(]?PYTHONPATH)|\bpython[\d.]*["']?\s+-[a-zA-Z]*[IE]\b|\benv -i\b/;

/** Throws a `ConductorError` if the check is known to run the original in place of the copy. */
export function requireCopyRuns(command: readonly string[], workspaces: Workspaces): void {
  const why = pythonReason(command, workspaces) ?? cmakeReason(command, workspaces);
  if (why) throw new ConductorError("invalid_input", `it would not test the patch, since ${why}`);
}

function pythonReason(command: readonly string[], workspaces: Workspaces): string | undefined {
  const { root, top, settings, sandbox } = workspaces;
  const scripts = scriptsOf(command, workspaces);
  if (sandbox?.mounts || !DROPS_PYTHONPATH.test(scripts)) return undefined;
  const named = new Set(scripts.match(/(?<=PYTHONPATH=)\S+/g)?.flatMap((value) => value.split(":")));
  const install = editableInstalls(settings.env, command, [root]).find(
    ({ prefix, folder }) =>
      isInside(root, folder) &&
      !isInside(top, prefix) &&
      ![...named].some((name) => join(root, name) === folder),
  );
  return (
    install &&
    `${install.prefix} has an editable install of the project, and the check drops PYTHONPATH, which leads that to the copy. Keep it, as in PYTHONPATH=tests:$PYTHONPATH, and run Python without -I or -E.`
  );
}

/** A build folder in the project is made to name the copy. One outside it, or among the sources, cannot be. */
function cmakeReason(command: readonly string[], workspaces: Workspaces): string | undefined {
  const { root, top, settings, project, sandbox } = workspaces;
  if (!/\b(?:c?make|ctest|ninja)\b/.test(scriptsOf(command, workspaces))) return undefined;
  const outside = namedIn(command, settings.env, root).filter((path) => !isInside(root, path));
  const tracked = [...project.sources].filter((name) => name.endsWith("/CMakeCache.txt"));
  const inside = sandbox?.mounts ? [] : [root, ...tracked.map((name) => join(top, name, ".."))];
  const folder = [...inside, ...outside].find((each) => {
    const source = /^CMAKE_HOME_DIRECTORY:\w+=(.*)/m.exec(smallText(join(each, "CMakeCache.txt")))?.[1];
    return source !== undefined && isInside(root, source);
  });
  return (
    folder &&
    `the CMake build in ${folder} belongs to your own files. Build in a folder of the project that git ignores, as with \`cmake -B build && cmake --build build\`.`
  );
}
