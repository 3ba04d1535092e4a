import { ConductorError } from "../../../errors.ts";
import { variableOf } from "../../../system/environment.ts";
import { findProgram } from "../../../system/find-program.ts";
import type { Interpreter } from "../../../system/python-harness.ts";
import { installationOf } from "../../../system/python-installation.ts";
import { sandboxedPython } from "../../../sandbox/python.ts";
import type { GraderOptions } from "../grader.ts";

/** The Python that runs generated code. Throws if there is none, or no sandbox for it. */
export async function interpreterFor(options: GraderOptions): Promise<Interpreter> {
  const { unsandboxed, python: chosen, env = process.env } = options;
  if (!unsandboxed) return sandboxedPython(env, chosen);
  const python = chosen
    ? (await installationOf(chosen, env)).executable
    : ((await findProgram("python3", env)) ?? (await findProgram("python", env)));
  if (!python) throw new ConductorError("missing_dependency", "These tasks need Python 3. Put it on PATH.");
  const needed = ["PATH", "HOME", "SystemRoot"].map((name) => [name, variableOf(env, name)] as const);
  return { command: [python], env: Object.fromEntries(needed), limits: {}, needsFolder: true };
}
