import assert from "node:assert/strict";
import { mkdirSync, realpathSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { createConductor } from "../../dist/index.js";
import { type MockRequest, startProviderServer } from "../../test/support/provider-server.ts";
import { temporaryFolder } from "./measure.ts";

export function projectOf(files: Record<string, string>) {
  const root = realpathSync(temporaryFolder());
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), text);
  }
  return root;
}

export const filesIn = (folder: string, count: number) =>
  Object.fromEntries(
    Array.from({ length: count }, (_, n) => [
      `${folder}/part${Math.floor(n / 20)}/${n}.js`,
      `// ${n}\n`.padEnd(4000, "x"),
    ]),
  );

export type Call = [tool: string, args: object];

/** A loopback model that makes the call which `script` gives for its subtask and turn, or else ends its step. */
export async function scriptedModel(
  script: (subtask: string, turn: number, request: MockRequest) => Call | undefined,
) {
  const server = await startProviderServer((request) => {
    const turn = request.body.messages.filter(({ role }: { role: string }) => role === "tool").length;
    const call = script(/Your subtask: (.*)/.exec(request.prompt)?.[1] ?? "", turn, request);
    // The server keeps each request, which would count as the conductor's memory.
    server.requests.length = 0;
    if (!call) return "I made the change and ran the tests, which pass.";
    return { toolCalls: [{ id: `call_${turn}`, name: call[0], arguments: JSON.stringify(call[1]) }] };
  });
  return server;
}

/** Runs `subtasks` side by side and, if there are several, one more step that sees them all. */
export async function solveIn(project: string, url: string, subtasks: string[], home = temporaryFolder()) {
  const worker = {
    name: "w",
    provider: "openai-compatible",
    model: "m",
    baseURL: url,
    price: { input: 0, output: 0 },
  } as const;
  const conductor = await createConductor({ workers: [worker] }, { home });
  const all = subtasks.length > 1 ? [...subtasks, "sum up"] : subtasks;
  const plan = {
    model_id: all.map(() => 0),
    subtasks: all,
    access_list: all.map((name) => (name === "sum up" ? ["all" as const] : [])),
  };
  const start = performance.now();
  const result = await conductor.solve("Change it.", { project, plan });
  const ms = performance.now() - start;
  await conductor.close();
  assert.equal(result.status, "done", result.error ?? result.warnings.join());
  return { ...result, ms };
}
