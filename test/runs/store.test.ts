import { readdirSync, readFileSync, readlinkSync, rmdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { Database } from "../../src/runs/database.ts";
import { lists } from "../support/plans.ts";
import { scratch } from "../support/scratch.ts";
import { never, scripted } from "../support/scripted.ts";
import { chain, dime, open, tamper } from "./harness.ts";

const stuck = () => ({ workers: [scripted("a", never)] });

test("a stored run reads back whole, by the start of its id, for its owner only", async () => {
  const home = join(scratch(), "new");
  const result = await (await open(home)).solve("a\u0000b \ud83d");
  const record = (await open(home)).runs.record(result.id.slice(0, 5));
  expect(record.result).toEqual(result);
  expect(record.spec.task.text).toBe("a\u0000b \ud83d");
  if (process.platform === "win32") return;
  for (const path of [home, ...readdirSync(home).map((file) => join(home, file))])
    expect(statSync(path).mode & 0o077).toBe(0);
});

test("a large task is stored once, however many steps read it", async () => {
  const home = scratch();
  const { solve, runs } = await open(home);
  const plan = lists(...Array.from({ length: 5 }, (): [number, string, ["all"]] => [0, "x", ["all"]]));
  const { id } = await solve("z".repeat(200_000), { plan });
  expect(JSON.stringify(runs.store.events(id)).length).toBeLessThan(220_000);
});

test("runs are listed newest first, paged, searched and deleted", async () => {
  const home = scratch();
  const { solve, runs, engine } = await open(home);
  const [one, two, three] = [await solve("100% first"), await solve("SECRET second"), await solve("third")];
  const ids = (options = {}) => runs.store.list(options).map(({ id }) => id);
  expect(ids()).toEqual([three.id, two.id, one.id]);
  expect(ids({ before: three.id, limit: 1 })).toEqual([two.id]);
  expect(ids({ search: "% F" })).toEqual([one.id]);
  runs.files.savePatch({ id: two.id, patch: "SECRET" });
  expect(runs.store.delete([two.id])).toBe(1);
  // This throws unless the patch went with its run.
  rmdirSync(join(home, "patches"));
  expect(runs.store.delete({ before: new Date(0) })).toBe(0);
  expect(ids()).toEqual([three.id, one.id]);
  await engine.close();
  for (const file of readdirSync(home))
    expect(readFileSync(join(home, file), "latin1").includes("SECRET")).toBe(false);
});

test("a running run can be cancelled from another process, but not resumed or deleted", async () => {
  const home = scratch();
  const live = await (await open(home, stuck())).start();
  const other = await open(home);
  await expect(other.engine.resume(live.run.id)).rejects.toMatchObject({ code: "run_busy" });
  expect(() => other.runs.store.delete([live.run.id])).toThrow(/still running/);
  expect((await other.runs.cancel(live.run.id)).status).toBe("cancelled");
  expect((await live.ended).status).toBe("cancelled");
});

test("a process whose lease ran out is fenced off once another resumes its run", async () => {
  const home = scratch();
  const worker = scripted("a", never);
  const stalled = await (await open(home, { workers: [worker] })).start();
  const other = await open(home);
  await vi.waitFor(() => expect(worker.requests).toHaveLength(1));
  tamper(home, "UPDATE leases SET expires_at = 0");
  const resumed = await (await other.engine.resume(stalled.run.id)).ended;
  expect(resumed).toMatchObject({
    status: "done",
    usage: { calls: 2 },
    warnings: [expect.stringContaining("in flight")],
  });
  expect((await stalled.ended).status).toBe("interrupted");
  expect(other.runs.record(resumed.id).result).toEqual(resumed);
});

test("a follow-up knows the earlier task, answer and files", async () => {
  const home = scratch({ "notes.txt": "alpha\nbeta\n" });
  const worker = scripted("a");
  const { solve } = await open(home, { workers: [worker] });
  const first = await solve("FIRST", { files: [join(home, "notes.txt")] });
  await solve("SECOND", { continue: first.id });
  expect(worker.requests[1].prompt).toMatch(
    /notes\.txt">\n1\talpha\n2\tbeta\n[^]*FIRST[^]*a did x[^]*<task>\nSECOND/,
  );
});

test("the daily cap holds across runs and processes", async () => {
  const home = scratch();
  const worker = dime();
  const config = { workers: [worker], limits: { dailyUsd: 0.55 } };
  const engines = [await open(home, config), await open(home, config)];
  const results = await Promise.all(Array.from({ length: 12 }, (_, at) => engines[at % 2].solve()));
  expect(worker.run).toHaveBeenCalledTimes(5);
  expect(
    results.filter(({ status, stoppedBy }) => status === "partial" && stoppedBy === "dailyUsd"),
  ).toHaveLength(7);
  expect(engines[0].runs.spentToday()).toBeCloseTo(0.5);
});

test("a daily cap too low for the best worker still gets an answer from a cheaper one", async () => {
  const workers = [scripted("dear", undefined, { price: { input: 0, output: 100 } }), scripted("cheap")];
  const { solve } = await open(scratch(), { workers, limits: { dailyUsd: 0.2 } });
  expect(await solve()).toMatchObject({
    status: "partial",
    stoppedBy: "dailyUsd",
    answer: expect.stringMatching(/^cheap/),
  });
});

test("a damaged store costs the record but not the answer", async () => {
  const home = scratch();
  writeFileSync(join(home, "runs.db"), "not a database ".repeat(100));
  const { solve, runs } = await open(home, { workers: [dime()] });
  const result = await solve();
  expect(result).toMatchObject({
    status: "done",
    answer: "paid",
    warnings: [expect.stringMatching(/damaged.*Move the file away/)],
  });
  expect(runs.record(result.id).result).toBe(result);
  expect(() => runs.store.list({})).toThrow(/damaged/);
});

test("with a daily cap, a store that fails starts no new request and still delivers what was paid for", async () => {
  const home = scratch();
  const worker = dime();
  worker.run.mockImplementationOnce(async () => {
    tamper(home, "DROP TABLE spending");
    tamper(home, "DROP TABLE journal");
    return { text: "paid", usage: { inputTokens: 1, outputTokens: 1000 } };
  });
  const { solve } = await open(home, { workers: [worker], limits: { dailyUsd: 9 } });
  const result = await solve("t", { plan: lists([0, "x"], [0, "y", [0]]) });
  expect(result).toMatchObject({
    status: "interrupted",
    answer: "paid",
    usage: { calls: 1 },
  });
  expect(result.warnings[0]).toContain("may not be saved");
});

test("a store from a newer version is left alone", async () => {
  const home = scratch();
  tamper(home, "PRAGMA store.user_version = 99");
  const { runs } = await open(home);
  expect(() => runs.store.list({})).toThrow(/newer version/);
});

test.each([
  ["über", "Über allen Gipfeln"],
  ["uber GIPFELN", "U\u0308ber allen Gipfeln"],
  ["blue sky", "Why is the sky blue?"],
  ["STRASSE σοφος", "Die Straße, ΣΟΦΌΣ"],
])("a search for %j finds %j", async (search, task) => {
  const { solve, runs } = await open(scratch());
  const { id } = await solve(task);
  await solve("Why is the sea blue?");
  expect(runs.store.list({ search }).map((run) => run.id)).toEqual([id]);
});

test("a lease that ran out while the process slept still holds, if nobody took the run", async () => {
  const home = scratch();
  let wake: (reply: string) => void = () => {};
  const worker = scripted("a", () => new Promise((resolve) => (wake = resolve)));
  const { start, runs } = await open(home, { workers: [worker] });
  const { run, ended } = await start();
  await expect.poll(() => worker.requests).toHaveLength(1);
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 3_600_000 });
  onTestFinished(() => void vi.useRealTimers());
  expect(runs.store.find(run.id).status).toBe("running");
  const other = await open(home);
  await other.solve();
  await expect.poll(() => other.runs.store.find(run.id).status).toBe("running");
  wake("awake");
  expect(other.runs.record((await ended).id).result).toMatchObject({ status: "done", answer: "awake" });
});

test("a run is interrupted at the time that another process sets, unless that is called off", async () => {
  const home = scratch();
  const { start } = await open(home, stuck());
  const [left, wanted] = [await start(), await start()];
  const { store } = (await open(home)).runs;
  store.interruptAt(wanted.run.id, Date.now());
  store.interruptAt(wanted.run.id, null);
  store.interruptAt(left.run.id, Date.now());
  expect((await left.ended).status).toBe("interrupted");
  expect(store.find(wanted.run.id).status).toBe("running");
});

test("resuming a live run joins it, with the caller's listener and signal", async () => {
  const { start, engine } = await open(scratch(), stuck());
  const { run } = await start();
  const [controller, heard] = [new AbortController(), [] as string[]];
  const joined = await engine.resume(run.id, {
    signal: controller.signal,
    onEvent: ({ type }) => heard.push(type),
  });
  controller.abort();
  expect((await joined.ended).status).toBe("cancelled");
  expect(heard.at(-1)).toBe("run_ended");
});

test("a mistake in the code that claims a run is not blamed on the disk, and changes nothing", async () => {
  const { solve, runs } = await open(scratch());
  const { id } = await solve();
  const mistake = new TypeError("the queue is full");
  expect(() =>
    runs.store.claim(id, () => {
      throw mistake;
    }),
  ).toThrow(mistake);
  expect(runs.store.find(id).status).toBe("done");
});

test("follow-ups store their files once, and keep them until the last run is deleted", async () => {
  const text = `${"attached line\n".repeat(10_000)}`;
  const home = scratch({ "big.txt": text });
  const { solve, runs } = await open(home);
  const ids = [(await solve("first", { files: [join(home, "big.txt")] })).id];
  const size = (): number => (runs.store.delete([]), statSync(join(home, "runs.db")).size);
  const withOne = size();
  while (ids.length < 10) ids.push((await solve("more", { continue: ids.at(-1) })).id);
  expect(size() - withOne).toBeLessThan(text.length / 2);
  runs.store.delete(ids.slice(0, -1));
  expect(runs.record(ids[9]).spec.task.files).toMatchObject([{ text }]);
  runs.store.delete(ids.slice(-1));
  expect(size()).toBeLessThan(withOne - text.length / 2);
});

test("deleting needs room for a small batch, however much is deleted", async () => {
  const home = scratch();
  const { solve, runs } = await open(home);
  for (let run = 0; run < 40; run++) await solve(`${run} `.repeat(100_000));
  runs.store.delete([]);
  const logSizes: number[] = [];
  const compact = Reflect.get(Database.prototype, "compact");
  const spy = vi.spyOn(Database.prototype, "compact").mockImplementation(function (this: Database) {
    logSizes.push(statSync(join(home, "runs.db-wal")).size);
    compact.call(this);
  });
  onTestFinished(() => spy.mockRestore());
  expect(statSync(join(home, "runs.db")).size).toBeGreaterThan(10e6);
  expect(runs.store.delete({ before: new Date(Date.now() + 1000) })).toBe(40);
  expect(Math.max(...logSizes)).toBeLessThan(1e6);
  expect(statSync(join(home, "runs.db")).size).toBeLessThan(1e5);
});

test.skipIf(process.platform !== "linux")("closing leaves no file open", async () => {
  const home = scratch();
  const { solve, engine } = await open(home);
  const openFiles = () =>
    readdirSync("/proc/self/fd", { withFileTypes: true })
      .map(({ name }) => `/proc/self/fd/${name}`)
      .filter((link) => statSync(link, { throwIfNoEntry: false }) && readlinkSync(link).startsWith(home));
  await solve();
  expect(openFiles()).not.toEqual([]);
  await engine.close();
  expect(openFiles()).toEqual([]);
  expect(readdirSync(home)).toEqual(["runs.db"]);
});

test("under a raised limit, a planner that had no room gets its turn", async () => {
  const worker = dime();
  const { solve, engine } = await open(scratch(), { workers: [worker] });
  const { id, status } = await solve("t", { plan: undefined, calls: 1 });
  expect([status, worker.run.mock.calls.length]).toEqual(["partial", 1]);
  await (await engine.resume(id, { retry: true, limits: { calls: 9 } })).ended;
  expect(worker.run.mock.calls.slice(0, 2).map(([{ path }]) => path)).toEqual(["1.1", "2"]);
});

test("a partial run goes on only with retry, under raised limits, and repeats nothing", async () => {
  const worker = dime();
  const { solve, engine, runs } = await open(scratch(), { workers: [worker] });
  const { id, status } = await solve("t", { ...chain("1", "2", "3"), calls: 2 });
  expect(status).toBe("partial");
  await expect(engine.resume(id)).rejects.toMatchObject({ code: "run_busy" });
  const options = { retry: true, limits: { calls: 9 } };
  const result = await (await engine.resume(id, options)).ended;
  expect(result.status).toBe("done");
  expect(worker.run.mock.calls.filter(([{ subtask }]) => subtask === "1")).toHaveLength(1);
  expect(runs.record(id).spec.limits.calls).toBe(9);
});
