import { resolve } from "node:path";
import { expect, onTestFinished } from "vitest";
import type { CheckRunner } from "../../src/checks/check.ts";
import { Toolbox } from "../../src/engine/toolbox.ts";
import type { ProviderContext } from "../../src/model/provider.ts";
import { Secrets } from "../../src/text/secrets.ts";
import type { ToolSettings } from "../../src/tools/settings.ts";
import { openWorkspaces } from "../support/workspaces.ts";

export const KEY = "sk-test-0123456789abcdef";

export function toolbox(settings?: ToolSettings, env: ProviderContext["env"] = {}) {
  const secrets = new Secrets();
  secrets.add(KEY);
  const context = {
    env,
    resolvePath: (path: string) => resolve(import.meta.dirname, path),
  } as ProviderContext;
  const box = new Toolbox(settings, context, secrets);
  onTestFinished(() => box.close());
  return box;
}

/** A run's tools, and a way to call them as a model would. */
export async function openTools(box: Toolbox, { root, check }: { root?: string; check?: CheckRunner } = {}) {
  const workspace = root ? (await openWorkspaces(root, "none")).open(undefined) : undefined;
  const { tools, warnings } = await box.forRun(workspace && { check, mayExplore: true, hasNetwork: true })!(
    workspace,
    {},
  );
  const call = (name: string, args: object | string = {}, signal = new AbortController().signal) =>
    tools
      .find(({ definition }) => definition.name === name)!
      .run(typeof args === "string" ? args : JSON.stringify(args), { signal });
  return { tools, names: tools.map(({ definition }) => definition.name), warnings, call };
}

export const failure = (text: RegExp) => ({ isError: true, text: expect.stringMatching(text) });
