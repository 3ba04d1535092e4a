import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { learnedPromptText } from "../../../src/conductor/planners/guidance/learned-prompt.ts";
import { trialDeps } from "../../../src/eval/trial-deps.ts";
import { DEFAULT_LIMITS } from "../../../src/config/limits.ts";
import { executeOn } from "../../../src/eval/execute.ts";
import type { PaidCall } from "../../../src/eval/paid-calls.ts";
import { connectQueue } from "../../../src/eval/queue/connect.ts";
import { QUEUE_NAME } from "../../../src/eval/queue/messages.ts";
import { sharedPacer } from "../../../src/eval/queue/shared-pacer.ts";
import type { Assignment } from "../../../src/eval/trial.ts";
import { planText } from "../../support/plans.ts";
import { scratch } from "../../support/scratch.ts";
import { never, scripted } from "../../support/scripted.ts";
import { clientOf, dispatcherOf, queueServer, runnerOf, trialFor, until } from "./harness.ts";

const times = <T>(count: number, make: () => T) => Promise.all(Array.from({ length: count }, make));

function accountOf(limitUsd: number) {
  const calls: PaidCall[] = [];
  const account = {
    id: "job",
    limitUsd,
    spentUsd: 0,
    spend: (usd: number) => void (account.spentUsd += usd),
    callsOf: () => calls,
    addCall: (_: string, call: PaidCall) => void calls.push(call),
  };
  return account;
}

test("a runner's outcome is this process's, with the sender's profiles and not its own", async () => {
  const { url } = await queueServer();
  const reply = ({ system, subtask }: { system: string; subtask: string }) =>
    subtask || planText([0, `Mind the prompt of ${system.length} characters.`]);
  const config = { workers: [scripted("weak", reply), scripted("good", reply)] };
  await runnerOf(url, config);
  const { execute, engine } = await dispatcherOf(url, config);
  await engine.profiles.recordVerdicts(
    Array.from({ length: 40 }, (_, of) => [
      of % 2 ? "good" : "weak",
      { of: `${of}`, kind: "other", correct: of % 2 === 1 },
    ]),
  );
  const trial = trialFor("weak", { workers: ["weak", "good"], strategy: { method: "conductor" } });
  const prompts = () =>
    config.workers.map(({ requests }) => requests.splice(0).map(({ system, prompt }) => system + prompt));

  const here = await executeOn(trialDeps(engine))(trial);
  const asked = prompts();
  expect(await execute(trial)).toEqual({ ...here, usage: { ...here.usage, seconds: expect.any(Number) } });
  expect(prompts()).toEqual(asked);
  expect(asked[1]).not.toEqual([]);
});

test("the job's cap holds across runners, and across a server that restarts empty", async () => {
  const server = await queueServer();
  // A request may cost 1 dollar and does cost half, so the eleventh is the last that fits in 6.
  const dear = scripted("dear", () => "four".repeat(500), {
    price: { input: 0, output: 1000 },
    maxOutputTokens: 1000,
  });
  await times(3, () => runnerOf(server.url, { workers: [dear] }));
  const account = accountOf(6);
  const { execute } = await dispatcherOf(server.url, { workers: [dear] }, { account });
  const before = await times(4, () => execute(trialFor("dear")));
  await server.kill();
  await server.startAgain();
  const outcomes = [...before, ...(await times(20, () => execute(trialFor("dear"))))];
  expect(dear.requests).toHaveLength(11);
  expect(outcomes.filter(({ capped }) => capped)).toHaveLength(13);
  expect(account.spentUsd).toBeCloseTo(5.5, 9);
});

test("a worker's rate limit is shared by the runners", async () => {
  const { url } = await queueServer();
  const slow = scripted("slow", () => "4", { requestsPerMinute: 600 });
  await times(3, () => runnerOf(url, { workers: [slow] }));
  const { execute } = await dispatcherOf(url, { workers: [slow] });
  const start = performance.now();
  await times(12, () => execute(trialFor("slow")));
  // Each runner takes four, so limits of their own would be done in 300 ms. A busy machine only adds to this.
  expect(performance.now() - start).toBeGreaterThan(1090);
});

test("turns that were booked are not given out again by a server that has lost them", async () => {
  const { url } = await queueServer();
  const server = await connectQueue(url);
  onTestFinished(() => server.close());
  const pacer = sharedPacer(server.redis);
  expect(await pacer("slow", 1)).toBe(0);
  await server.redis.flushall();
  expect(await pacer("slow", 1)).toBeGreaterThan(30_000);
});

test("a withdrawn trial stops on its runner, and its next start buys only what is missing", async () => {
  const { url } = await queueServer();
  let hangs = true;
  const worker = scripted("a", ({ subtask }) => (subtask === "Second." && hangs ? never() : subtask));
  await runnerOf(url, { workers: [worker] });
  const { execute } = await dispatcherOf(url, { workers: [worker] }, { account: accountOf(Infinity) });
  const plan = planText([0, "First."], [0, "Second.", [0]]);
  const trial = trialFor("a", { strategy: { method: "given", plan } });

  const controller = new AbortController();
  const first = execute(trial, { key: "k", signal: controller.signal });
  await until(() => worker.requests.length === 2);
  controller.abort();
  await expect(first).rejects.toMatchObject({ name: "AbortError" });
  await until(() => worker.requests[1]?.signal.aborted);
  hangs = false;
  expect(await execute(trial, { key: "k" })).toMatchObject({ answer: "Second." });
  expect(worker.requests.map(({ subtask }) => subtask)).toEqual(["First.", "Second.", "Second."]);
});

test("time that runs out while the server is away is an outage, and no wrong answer", async () => {
  const server = await queueServer();
  const worker = scripted("a", never);
  await runnerOf(server.url, { workers: [worker] });
  const { execute } = await dispatcherOf(server.url, { workers: [worker] });
  const outcome = execute(trialFor("a", { limits: { ...DEFAULT_LIMITS, seconds: 3 } }));
  await until(() => worker.requests.length);
  await server.kill();
  await until(() => worker.requests[0]?.signal.aborted);
  await server.startAgain();
  expect(await outcome).toMatchObject({ stoppedBy: "seconds", outage: expect.stringContaining("was away") });
});

test("says when no runner is there, and leaves no trial on the server when it closes", async () => {
  const { url } = await queueServer();
  const onNotice = vi.fn();
  const { execute, close } = await dispatcherOf(url, { workers: [scripted("a")] }, { onNotice });
  const failure = execute(trialFor("a")).catch((error: unknown) => error);
  await until(() => onNotice.mock.calls.length);
  expect(onNotice.mock.calls).toEqual([[expect.stringContaining("conductor runner --queue")]]);
  const waiting = () => clientOf(url).llen(`bull:${QUEUE_NAME}:wait`);
  expect(await waiting()).toBe(1);
  await close();
  expect(await failure).toMatchObject({ code: "unavailable" });
  expect(await waiting()).toBe(0);
});

test("a runner does only what its own config names", async () => {
  const { url } = await queueServer();
  const folder = scratch({ "policy.json": "{}" });
  const mark = join(folder, "ran");
  const command = [process.execPath, "-e", "fs.writeFileSync(process.argv[1], '')", mark];
  const ours = scripted("ours");
  await runnerOf(url, { workers: [ours, scripted("twin"), scripted("other")], planner: "ours" });
  const { execute } = await dispatcherOf(url, {
    workers: [
      ours,
      { name: "twin", provider: "command", command },
      { name: "theirs", provider: "command", command },
    ],
  });
  const conducted = (planner?: string) => trialFor("ours", { strategy: { method: "conductor" }, planner });
  const refusals: [Assignment, string][] = [
    [trialFor("theirs"), 'The config has no worker "theirs"'],
    [trialFor("twin"), `"twin" is own in the runner's config, but command in the job's`],
    [conducted(), "The planner is own in the runner's config, but the best worker in the job's"],
    [conducted("theirs"), "It does not have the job's planner"],
    [conducted(join(folder, "policy.json")), "It does not have the job's planner"],
    [{ ...trialFor("ours"), check: { command } } as Assignment, 'unknown key "command"'],
  ];
  for (const [trial, why] of refusals) await expect(execute(trial)).rejects.toThrow(why);
  expect([existsSync(mark), ours.requests]).toEqual([false, []]);
  expect(await execute(trialFor("ours"))).toMatchObject({ answer: expect.stringContaining("ours did") });
});

test("a runner plans only with the job's learned prompt, wherever its copy lies", async () => {
  const { url } = await queueServer();
  const promptWith = (advice: string) => {
    const text = learnedPromptText({ guidance: { advice, examples: [] }, learnedFrom: [], testedOn: [] }, "");
    return { file: join(scratch({ "prompt.md": text }), "prompt.md") };
  };
  const ours = scripted("ours", () => 'model_id = [0]\nsubtasks = ["Answer."]\naccess_list = [[]]');
  await runnerOf(url, { workers: [ours], plannerPrompt: promptWith("- Be brief.") });
  const run = async (plannerPrompt?: { file: string }) => {
    const { execute } = await dispatcherOf(url, { workers: [ours], plannerPrompt });
    return execute(trialFor("ours", { strategy: { method: "conductor" } }));
  };
  for (const other of [undefined, promptWith("- Be slow.")])
    await expect(run(other)).rejects.toThrow(/with the planner prompt \w+ in the runner's config/);
  expect(ours.requests).toEqual([]);
  await run(promptWith("- Be brief."));
  expect(ours.requests[0]?.system).toContain("- Be brief.");
});

test("a user without rights to the queue's keys is told which to get", async () => {
  const { url } = await queueServer();
  await clientOf(url).call("ACL", "SETUSER", "ann", "on", ">secret", "~other", "&*", "+@all");
  await expect(connectQueue(url.replace("//", "//ann:secret@"))).rejects.toThrow(
    /NOPERM.*Give its user ~bull:/,
  );
});

test("a server that is out of memory fails the trial with its reason", async () => {
  const { url } = await queueServer(["--maxmemory", "1"]);
  const { execute } = await dispatcherOf(url, { workers: [scripted("a")] });
  await expect(execute(trialFor("a"))).rejects.toThrow(/refused a trial: .*OOM/);
});
