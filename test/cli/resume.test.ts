import { execFile } from "node:child_process";
import { cpSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { CLI, cliHome } from "../support/cli.ts";
import { isPlanning, isReview, lists, planText, subtaskOf } from "../support/plans.ts";
import type { MockRequest } from "../support/provider-server.ts";
import { scratch } from "../support/scratch.ts";

const CALLS = ["plan", "one", "nested plan", "two", "nested review", "three", "review"];

function nameOf(request: MockRequest) {
  if (!isPlanning(request)) return subtaskOf(request) ?? "";
  return `${request.prompt.includes("You are a nested conductor") ? "nested " : ""}${isReview(request) ? "review" : "plan"}`;
}

const REPLIES: Record<string, string> = {
  plan: planText([0, "one"], [2, "hard", [0]], [1, "three", ["all"]]),
  "nested plan": planText([0, "two", ["all"]]),
  "nested review": planText(),
  review: planText(),
};

/**
 * Starts a run, and kills its process when the request `last` reaches the server. `homes` has a copy of the store from
 * the moment of each request, which is what a kill at that moment would have left.
 */
async function killedAt(last: string, flags: string[] = []) {
  const homes = new Map<string, string>();
  const cli = await cliHome((request) => {
    const name = nameOf(request);
    const reply = { text: REPLIES[name] ?? `did ${name}` };
    if (child.killed) return reply;
    const copy = scratch();
    cpSync(cli.home, copy, { recursive: true, filter: (path) => !path.endsWith("-shm") });
    homes.set(name, copy);
    if (name !== last) return reply;
    child.kill("SIGKILL");
    return { delayMs: 600_000 };
  });
  const { child, exit } = cli.start(["solve", "t", "--rounds", "2", ...flags]);
  await exit;
  const [summary] = JSON.parse((await cli.call(["runs", "--json"])).stdout);
  return { ...cli, summary, homes };
}

test("after kill -9 at any request, resuming loses nothing and repeats only the lost request", async () => {
  const { call, server, summary, homes, home } = await killedAt("review");
  expect([summary.status, ...homes.keys()]).toEqual(["interrupted", ...CALLS]);
  for (const [lost, CONDUCTOR_HOME] of homes.set("review", home)) {
    const sent = server.requests.length;
    const { stdout } = await call(["resume", summary.id, "--json"], { env: { CONDUCTOR_HOME } });
    const result = JSON.parse(stdout);
    expect(result, lost).toMatchObject({
      status: "done",
      answer: "did three",
      usage: { calls: CALLS.length + 1 },
    });
    expect(server.requests.slice(sent).map(nameOf)).toEqual(CALLS.slice(CALLS.indexOf(lost)));
    expect(result.usage.outputTokens, lost).toBeGreaterThan(16_000);
  }
});

test("what was spent before the kill counts against the same budget", async () => {
  const { call, server, summary } = await killedAt("two", ["--max-calls", "6"]);
  expect((await call(["resume", summary.id])).code).toBe(3);
  expect(server.requests.map(nameOf)).toEqual(["plan", "one", "nested plan", "two", "two", "three"]);
});

test("of two processes that resume one run, one does the work", async () => {
  const { run, server, summary } = await killedAt("one");
  await Promise.all([1, 2].map(() => run(["resume", summary.id])));
  expect(server.requests).toHaveLength(CALLS.length + 1);
});

test("processes that start together on a new home all store their runs", async () => {
  const { run, call } = await cliHome(() => "ok");
  const exits = await Promise.all([1, 2, 3].map(() => run(["solve", "t", "--max-calls", "1"])));
  expect(exits.map(({ stderr }) => stderr).join()).not.toContain("saved");
  expect(JSON.parse((await call(["runs", "--json"])).stdout)).toHaveLength(3);
});

test.skipIf(process.platform === "win32")(
  "a disk that fills up in mid-run costs the record, says so, and still delivers the answer",
  async () => {
    const answer = "long ".repeat(20_000);
    const { env } = await cliHome(() => answer);
    const plan = join(scratch({ "plan.json": JSON.stringify(lists([0, "x"])) }), "plan.json");
    // No file may grow past 150 KB, which the store's tables fit in and the reply beside them does not.
    const limited = [
      "-c",
      'ulimit -f 300; exec "$@"',
      "sh",
      process.execPath,
      CLI,
      "solve",
      "t",
      "--plan",
      plan,
    ];
    const { stdout, stderr } = await promisify(execFile)("sh", limited, { env: { ...process.env, ...env } });
    expect(stdout.trim()).toBe(answer.trim());
    expect(stderr).toMatch(/may not be saved.*Free some disk space/);
  },
);

test("a damaged store is reported beside the answer", async () => {
  const { call, home } = await cliHome(() => "paid");
  writeFileSync(join(home, "runs.db"), "not a database ".repeat(100));
  const { code, stdout, stderr } = await call(["solve", "t", "--max-calls", "1"]);
  expect({ code, stdout }).toEqual({ code: 3, stdout: "paid\n" });
  expect(stderr).toMatch(/warning: This run may not be saved.*damaged/);
});

test("a partial run is only shown again, until --retry gives it more room", async () => {
  const { call } = await cliHome((request) => `did ${subtaskOf(request)}`);
  const plan = JSON.stringify(lists([0, "one"], [0, "two", [0]], [0, "three", [1]]));
  const flags = ["--plan", join(scratch({ "plan.json": plan }), "plan.json"), "--max-calls", "2", "--json"];
  const { id } = JSON.parse((await call(["solve", "t", ...flags])).stdout);
  expect(await call(["resume", id])).toMatchObject({ code: 3, stderr: expect.stringContaining("--retry") });
  expect(await call(["resume", id, "--retry", "--max-calls", "9"])).toMatchObject({
    code: 0,
    stdout: "did three\n",
  });
});
