import { resolve } from "node:path";
import { onTestFinished } from "vitest";
import type { CheckSettings } from "../../src/checks/settings.ts";
import { Checks } from "../../src/engine/checks.ts";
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
}

export const node = (script: string) => [process.execPath, "-e", script];

/** The check as a run gets it. The variable MY_KEY holds a key. */
export async function openCheck(given: Given, { cwd = scratch(), env = {}, project, protect }: Options = {}) {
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
  const { spec } = await checks.specFor(isNamed ? "named" : given, {
    mayRunCommands: true,
    project,
    protect,
  });
  const task = { text: "Fix it.", project: project ? { root: project, map: "" } : undefined };
  const runner = checks.create(
    { check: spec, task, protect } as RunSpec,
    typeof given === "function" ? given : undefined,
  )!;
  const close = async () => runner.close?.();
  onTestFinished(close);
  const run = (answer: string, signal = new AbortController().signal) => runner.run(answer, { signal });
  return { runner, run, close };
}
