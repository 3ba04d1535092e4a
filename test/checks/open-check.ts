import { resolve } from "node:path";
import { onTestFinished } from "vitest";
import type { CheckSettings } from "../../src/checks/settings.ts";
import { Checks } from "../../src/engine/checks.ts";
import { inWorkspace } from "../../src/conductor/in-workspace.ts";
import { Projects } from "../../src/engine/projects.ts";
import type { StepRequest } from "../../src/pool/worker.ts";
import type { SandboxSettings } from "../../src/sandbox/settings.ts";
import type { Check } from "../../src/engine/request.ts";
import type { RunSpec } from "../../src/domain/spec.ts";
import type { ProviderContext } from "../../src/model/provider.ts";
import { Secrets } from "../../src/text/secrets.ts";
import { scratch } from "../support/scratch.ts";

/** A named check's settings, a command line or a function. */
export type Given = CheckSettings | string | Check;

interface Options {
  /** The config's folder. */
  cwd?: string;
  env?: Record<string, string>;
  project?: string;
  protect?: string[];
  sandbox?: SandboxSettings;
}

export const node = (script: string) => [process.execPath, "-e", script];

/** The check as a run gets it. The variable MY_KEY holds a key. */
export async function openCheck(
  given: Given,
  { cwd = scratch(), env = {}, project, protect, sandbox }: Options = {},
) {
  const secrets = new Secrets();
  if (env.MY_KEY) secrets.add(env.MY_KEY);
  const context: Partial<ProviderContext> = {
    env: { ...process.env, ...env },
    home: scratch(),
    keyVariables: ["MY_KEY"],
    resolvePath: (path) => resolve(cwd, path),
  };
  const isNamed = typeof given === "object";
  const checks = new Checks(isNamed ? { named: given } : {}, context as ProviderContext, secrets);
  const { spec, folder } = await checks.specFor(isNamed ? "named" : given, {
    commands: "any",
    project,
    protect,
  });
  const projects = new Projects(sandbox, context as ProviderContext, secrets);
  const { spec: workspace } = await projects.specFor({
    project,
    checked: folder,
    exclude: [],
    unconfined: false,
  });
  const whole = { check: spec, workspace, protect } as RunSpec;
  const workspaces =
    workspace &&
    (await projects.open(workspace, checks.commandOf(whole), undefined, new AbortController().signal));
  const runner = checks.create(whole, typeof given === "function" ? given : undefined)(workspaces)!;
  const close = async () => workspaces?.close(false);
  onTestFinished(close);
  /** As a step that replies with `answer`. */
  const filesOf = async (answer: string) => {
    const request = {
      task: { text: "" },
      scope: { path: "1.1", run: {}, warn() {} },
    } as unknown as StepRequest;
    return (
      workspaces &&
      inWorkspace(workspaces, request, async () => ({ text: answer, origin: { path: "1.1", worker: "w" } }))
    );
  };
  const run = async (answer: string, signal = new AbortController().signal) =>
    runner.run(answer, { signal, files: await filesOf(answer) });
  return { runner, run, filesOf, close };
}
