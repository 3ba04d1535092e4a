// A runner may be anywhere below the command, so it is reached through the environment. The first runner on each
// branch takes our parts out of the environment again. So its tests see what they would have seen, and a runner
// that they start is not counted.
import { mkdirSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import which from "which";
import type { Environment } from "../../system/environment.ts";
import { CARGO_SHIM } from "./cargo.ts";
import { GO_SHIM } from "./go.ts";
import type { HookPaths } from "./hook-paths.ts";
import { nodeHook } from "./node-hook.ts";
import { pythonHook } from "./python-hook.ts";
import { NODE_SHIM, PYTHON_SHIM, shim } from "./shim.ts";

const SHIMS = {
  node: NODE_SHIM,
  python: PYTHON_SHIM,
  python3: PYTHON_SHIM,
  pytest: PYTHON_SHIM,
  go: GO_SHIM,
  cargo: CARGO_SHIM,
};

export const REPORTS = "reports";
/** Measures of coverage leave such a folder out. */
const PRELOAD = "node_modules/preload.cjs";

/** Fills `folder`, which the command sees at `seenAs`, and gives the variables that lead there. */
export function writeHooks(folder: string, seenAs: string, project: string, env: Environment): Environment {
  // No list of folders could hold it.
  if (seenAs.includes(delimiter)) return {};
  const paths: HookPaths = {
    project,
    reports: join(seenAs, REPORTS),
    bin: join(seenAs, "bin"),
    python: join(seenAs, "python"),
    preload: `--require ${JSON.stringify(join(seenAs, PRELOAD))}`,
  };
  for (const name of [REPORTS, "bin", "python", dirname(PRELOAD)]) mkdirSync(join(folder, name));
  writeFileSync(join(folder, PRELOAD), nodeHook(paths));
  writeFileSync(join(folder, "python", "sitecustomize.py"), pythonHook(paths));
  const variables = {
    NODE_OPTIONS: [env.NODE_OPTIONS, paths.preload].filter(Boolean).join(" "),
    PYTHONPATH: [paths.python, env.PYTHONPATH].filter(Boolean).join(delimiter),
  };
  if (process.platform === "win32" || !env.PATH) return variables;
  for (const [name, body] of Object.entries(SHIMS)) {
    // A script may ask whether the program is installed.
    if (which.sync(name, { path: env.PATH, nothrow: true }))
      writeFileSync(join(folder, "bin", name), shim(name, body, paths), { mode: 0o755 });
  }
  return { ...variables, PATH: paths.bin + delimiter + env.PATH };
}
