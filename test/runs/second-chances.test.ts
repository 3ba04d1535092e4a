import { expect, test } from "vitest";
import type { Config } from "../../src/index.ts";
import { cliHome } from "../support/cli.ts";
import { isPlanning, planText } from "../support/plans.ts";
import { scratch } from "../support/scratch.ts";
import { chain, dime, open, tamper } from "./harness.ts";

test("a truncated journal row costs one run, which is named, and the others are listed", async () => {
  const { home, call } = await cliHome(() => "42");
  const { solve, runs } = await open(home, { workers: [dime()] });
  const [first, second] = [await solve("first"), await solve("second")];
  // As its process would have left it, had it been killed.
  tamper(home, "UPDATE runs SET status = 'running' WHERE seq = 1");
  tamper(home, "UPDATE journal SET events = substr(events, 1, 20) WHERE seq = 2");

  const named = expect.stringContaining(`conductor delete ${first.id}`);
  expect(runs.store.list({})).toMatchObject([
    { id: second.id, status: "done" },
    { id: first.id, damaged: named },
  ]);
  expect(await call(["runs"])).toEqual({
    code: 0,
    stdout: expect.stringMatching(/done.*second\n.*damaged.*first/),
    stderr: named,
  });
  expect(await call(["show", first.id])).toMatchObject({ code: 1, stderr: named });
  expect((await call(["delete", first.id])).code).toBe(0);
  expect(runs.store.list({})).toHaveLength(1);
});

test("only a retry gives back the calls that an outage took for free, and each try is held to the limit", async () => {
  let isDown = true;
  const { server, config } = await cliHome((request) =>
    isDown ? { raw: { status: 503 } } : isPlanning(request) ? planText([0, "answer"]) : "42",
  );
  const home = scratch();
  const settings = { ...config, limits: { calls: 6 } } as Config;
  const { id } = await (await open(home, settings)).solve("t", { plan: undefined });
  const retry = async () => (await (await open(home, settings)).engine.resume(id, { retry: true })).ended;
  for (let tries = 1; tries <= 3; tries += 1) {
    const sent = server.requests.length;
    expect((await retry()).answer).toBeNull();
    expect(server.requests.length - sent).toBeGreaterThan(0);
    expect(server.requests.length - sent).toBeLessThanOrEqual(6);
  }

  isDown = false;
  expect(await retry()).toMatchObject({
    status: "done",
    answer: "42",
    usage: { calls: server.requests.length },
  });
});

test("a retry gives back no call that was paid for, or whose cost is unknown", async () => {
  const worker = dime((subtask) => {
    if (subtask === "lost") throw new Error("The line dropped.");
  });
  const { solve, engine } = await open(scratch(), { workers: [worker], limits: { calls: 2 } });
  const { id } = await solve("t", chain("paid", "lost"));
  await (await engine.resume(id, { retry: true })).ended;
  expect(worker.run).toHaveBeenCalledTimes(2);
});
