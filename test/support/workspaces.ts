import { execFileSync } from "node:child_process";
import { onTestFinished, vi } from "vitest";
import { Projects } from "../../src/engine/projects.ts";
import type { Config, Result } from "../../src/index.ts";
import type { ProviderContext } from "../../src/model/provider.ts";
import type { SandboxSettings } from "../../src/sandbox/settings.ts";
import { Secrets } from "../../src/text/secrets.ts";
import { subtaskOf } from "./plans.ts";
import { type MockRequest, startProviderServer } from "./provider-server.ts";
import { scratch } from "./scratch.ts";
import { conductorOf } from "./scripted.ts";

export const git = (cwd: string, ...args: string[]) =>
  execFileSync("git", ["-c", "user.name=t", "-c", "user.email=t@example.com", ...args], {
    cwd,
    encoding: "utf8",
  });

/** A repository whose one commit holds all of `files` that it does not ignore. */
export function repository(files: Record<string, string | Uint8Array>) {
  const folder = scratch(files);
  git(folder, "init", "-q");
  git(folder, "add", "-A");
  git(folder, "commit", "-qm", "First");
  return folder;
}

/** A run's workspaces, with no run. */
export async function openWorkspaces(root: string, sandbox?: SandboxSettings, secrets = new Secrets()) {
  const context = {
    env: process.env,
    home: scratch(),
    keyVariables: [],
    resolvePath: (path: string) => path,
  };
  const projects = new Projects(sandbox, context as unknown as ProviderContext, secrets);
  const { spec } = await projects.specFor({
    project: root,
    checked: undefined,
    exclude: [],
    unconfined: false,
  });
  const workspaces = await projects.open(spec!, undefined, undefined, new AbortController().signal);
  onTestFinished(() => workspaces.close(false));
  return workspaces;
}

/** A tool call, or the reply that ends a step. */
export type Move = [tool: string, args?: object] | string | (() => Move | Promise<Move>);

export const sh = (command: string): Move => ["shell", { command }];

/** A conductor whose one worker makes the moves listed under its step's subtask, one a turn, and then says "Done." */
export async function scriptedTeam(script: Record<string, Move[]>, config: Config = {}, home?: string) {
  const server = await startProviderServer(async (request: MockRequest) => {
    const turn = request.body.messages.filter(({ role }: { role: string }) => role === "tool").length;
    let move = (script[subtaskOf(request) ?? ""] ?? script["*"])?.[turn] ?? "Done.";
    while (typeof move === "function") move = await move();
    if (typeof move === "string") return move;
    return { toolCalls: [{ id: `call_${turn}`, name: move[0], arguments: JSON.stringify(move[1] ?? {}) }] };
  });
  onTestFinished(() => server.close());
  vi.stubEnv("TEST_KEY", "sk-0a1b2c3d4e5f6a7b");
  const worker = {
    name: "w",
    provider: "openai-compatible",
    model: "any",
    baseURL: server.url,
    apiKeyEnv: "TEST_KEY",
    price: { input: 1, output: 1 },
  } as const;
  const whole = { ...config, workers: [worker, ...(config.workers ?? [])] };
  const conductor = await conductorOf(whole, { home: home ?? scratch() });
  return {
    conductor,
    server,
    config: whole,
    sent: () => JSON.stringify(server.requests.map(({ body }) => body)),
  };
}

/** What the tools of a step of the first round returned. */
export const toolResults = ({ rounds }: Result, position = 0) =>
  rounds[0].steps[position].tools?.map(({ result }) => result) ?? [];

export const changedBy = (patch = "") =>
  [...patch.matchAll(/^diff --git a\/(\S+)/gm)].map(([, path]) => path);
