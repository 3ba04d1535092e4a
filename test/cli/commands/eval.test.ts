import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { formatUsd } from "../../../src/text/format.ts";
import { cliHome } from "../../support/cli.ts";
import type { MockRequest } from "../../support/provider-server.ts";
import { scratch } from "../../support/scratch.ts";
import { never } from "../../support/scripted.ts";

const rows = Array.from({ length: 6 }, (_, n) => `What is the number ${n}?,${n}`);
const taskFile = (...more: string[]) =>
  join(scratch({ "tasks.csv": ["question,answer", ...rows, ...more].join("\n") }), "tasks.csv");
const answer = ({ model, prompt }: MockRequest) =>
  `The answer is ${model === "strong-model" ? /number (\d)/.exec(prompt)?.[1] : 0}.`;

test("--json prints the results alone, and the worst case comes first on stderr", async () => {
  const { call } = await cliHome(answer);
  const { code, stdout, stderr } = await call([
    "eval",
    taskFile(),
    "--method",
    "single",
    "--limit",
    "4",
    "--json",
  ]);
  expect(code).toBe(0);
  const shape = {
    method: "single",
    tasks: 4,
    calls: 1,
    usd: expect.any(Number),
    interval: expect.any(Array),
  };
  expect(JSON.parse(stdout).results).toMatchObject([
    { ...shape, worker: "strong", accuracy: 1 },
    { ...shape, worker: "cheap", accuracy: 0.25 },
  ]);
  expect(stderr).toMatch(/^Up to 8 runs\. At worst they cost \$1\.\d\d\./);
});

test.skipIf(process.platform === "win32").each([
  ["SIGKILL", null],
  ["SIGINT", 130],
] as const)(
  "after %s in the middle of a run, only the request in flight is sent again",
  async (signal, code) => {
    // Twelve single runs, two whole reflections, and two calls of a third.
    const stuckAt = 12 + 2 * 3 + 2;
    let sent = 0;
    const { server, start, call } = await cliHome((request) =>
      sent++ === stuckAt ? never() : answer(request),
    );
    const command = [
      "eval",
      taskFile(),
      "--method",
      "reflect",
      "--reflections",
      "1",
      "--concurrency",
      "1",
      "--out",
      scratch(),
      "--json",
    ];
    const first = start(command);
    await vi.waitUntil(() => sent > stuckAt, { timeout: 50_000 });
    first.child.kill(signal);
    expect((await first.exit).code).toBe(code);

    const { stdout, stderr } = await call(command);
    expect(JSON.parse(stdout).results).toMatchObject([{ tasks: 6, accuracy: 1, calls: 3 }]);
    expect(stderr).toContain("Kept 14 runs");
    expect(stderr.includes("for requests that a kill cut off")).toBe(signal === "SIGKILL");
    expect(server.requests).toHaveLength(12 + 6 * 3 + 1);
  },
);

test("a job that its cap stops is partial", async () => {
  const { call, server } = await cliHome(answer);
  const { code, stdout } = await call(["eval", taskFile(), "--max-job-usd", "0"]);
  expect([code, server.requests.length]).toEqual([3, 0]);
  expect(stdout).toMatch(/^The job's spending cap has too little left.*raise the cap/);
});

test("bad input and a dry run call no model", async () => {
  const { call, server } = await cliHome(answer);
  const exits = await Promise.all([
    call(["eval", taskFile("A question with no answer?,")]),
    call(["eval", taskFile(), "--method", "votes"]),
    call(["eval", taskFile(), "--depth", "0,x"]),
    call(["eval", taskFile(), "--dry-run"]),
  ]);
  expect(exits).toMatchObject([
    { code: 2, stderr: expect.stringContaining("line 8") },
    { code: 2, stderr: expect.stringContaining('"vote"') },
    { code: 2, stderr: expect.stringContaining("--depth") },
    { code: 0, stdout: expect.stringContaining("Up to 24 runs") },
  ]);
  expect(server.requests).toEqual([]);
});

test("the forecast does not pass a worker of unknown price off as free", async () => {
  const { call } = await cliHome(() => "", {
    workers: [{ name: "own", provider: "openai-compatible", model: "own", baseURL: "http://127.0.0.1:9/v1" }],
  });
  const { stdout } = await call(["eval", taskFile(), "--method", "single", "--dry-run"]);
  expect(stdout).toBe(
    `Up to 6 runs. The config has no "price" for own. A hosted model is counted at the dearest default model's, and any other as free.\n`,
  );
});

test("a model that thinks through its whole cap is wrong, at its cost, in eval and in profile", async () => {
  const { call, server } = await cliHome((request) => {
    const n = Number(/number (\d)/.exec(request.prompt)?.[1]);
    if (request.model === "cheap-model") return `The answer is ${Math.max(n, 1)}.`;
    return n < 2 ? answer(request) : { text: "", finish: "length" };
  });
  const evaluated = await call(["eval", taskFile(), "--method", "single,vote", "--json"]);
  const [strong, cheap, vote] = JSON.parse(evaluated.stdout).results;
  expect(strong).toMatchObject({ tasks: 6, accuracy: 2 / 6, outOfTokens: 4, outages: 0 });
  expect(cheap).toMatchObject({ best: true });
  expect(vote).toMatchObject({ tasks: 6, outages: 0 });
  // Once alone and once in the vote for each task: it never stands in for the other.
  expect(server.requests.filter(({ model }) => model === "cheap-model")).toHaveLength(12);
  const paid = [strong, cheap, vote].reduce((sum, { usd, runs }) => sum + usd * runs, 0);
  expect(evaluated.stderr).toContain(`The job has paid ${formatUsd(paid)}.`);
  expect(JSON.parse((await call(["profile", taskFile(), "--json"])).stdout).workers).toMatchObject([
    { name: "cheap" },
    { name: "strong", tasks: 6, accuracy: 2 / 6 },
  ]);
});
