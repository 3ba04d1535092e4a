import { truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import type { SolveOptions, Worker, WorkerRequest } from "../../../src/index.ts";
import { connect } from "../../mcp/harness.ts";
import { cliHome } from "../../support/cli.ts";
import { lists } from "../../support/plans.ts";
import { scratch } from "../../support/scratch.ts";
import { conductorOf, scripted } from "../../support/scripted.ts";
import { scriptedTeam, sh, toolResults } from "../../support/workspaces.ts";

const HEADER = "id,customer,status,amount";
const TASK = "How many orders are lost?";

/** Every seventh order is lost. */
function orders(rows: number) {
  const lines = Array.from(
    { length: rows },
    (_, at) => `${at + 1},customer ${at % 977},${at % 7 === 6 ? "LOST" : "sent"},${at % 500}.50\n`,
  );
  const text = `${HEADER}\n${lines.join("")}`;
  const folder = scratch({ "orders.csv": text });
  return { folder, file: join(folder, "orders.csv"), bytes: text.length, lost: `${Math.floor(rows / 7)}` };
}

const lostIn = (prompt: string) => prompt.split(",LOST,").length - 1;
const count = ({ prompt, replies }: WorkerRequest) =>
  `${replies.reduce((sum, { text }) => sum + Number(text), lostIn(prompt))}`;

async function counters(settings: Partial<Worker> = {}, reply = count, home?: string) {
  const worker = scripted("w", reply, { contextTokens: 8000, ...settings });
  const conductor = await conductorOf({ workers: [worker] }, home ? { home } : { journal: false });
  const divide = (file: string, options: SolveOptions = {}) =>
    conductor.solve(TASK, { files: [file], strategy: "divide", ...options });
  return { worker, conductor, divide };
}

describe("divide", () => {
  test("counts 6 MB exactly, pays for each byte about once, and gives each part the header", async () => {
    const { file, bytes, lost } = orders(200_000);
    const { worker, divide } = await counters({ contextTokens: 128_000 });
    const result = await divide(file);
    expect(bytes).toBeGreaterThan(6e6);
    expect(result).toMatchObject({ status: "done", answer: lost, coverage: { read: bytes, total: bytes } });
    const sent = worker.requests.reduce((sum, { system, prompt }) => sum + system.length + prompt.length, 0);
    expect(sent / bytes).toBeLessThan(1.1);
    for (const { prompt } of worker.requests) expect(prompt.includes(HEADER)).toBe(lostIn(prompt) > 0);
  });

  test("nests as deep as a small window needs, and its levels add up to the bill", async () => {
    const { file, lost } = orders(20_000);
    const { worker, divide } = await counters();
    const { answer, levels = [], usage, warnings } = await divide(file);
    expect([answer, warnings]).toEqual([lost, []]);
    expect(levels.length).toBeGreaterThan(2);
    expect(levels.reduce((sum, { usd }) => sum + usd, 0)).toBeCloseTo(usage.usd, 9);
    expect(Math.max(...worker.requests.map(({ prompt }) => prompt.length))).toBeLessThan(8000 * 3);
  });

  test("keeps to the user's depth, and says when that and the steps cannot hold the parts", async () => {
    const { file, lost } = orders(20_000);
    const { divide } = await counters();
    expect(await divide(file, { depth: 0 })).toMatchObject({ answer: lost, status: "done" });
    await expect(divide(file, { depth: 0, steps: 5 })).rejects.toThrow(/more than 5 steps a plan can read/);
  });

  test("reads what fits one window in one call", async () => {
    const { file, lost } = orders(100);
    const { divide } = await counters();
    expect(await divide(file)).toMatchObject({ answer: lost, usage: { calls: 1 } });
  });

  test("refuses a budget that cannot cover the material, and names one that can", async () => {
    const { file, lost } = orders(20_000);
    const { worker, divide } = await counters();
    const refusal = await divide(file, { usd: 0.05 }).catch((error) => error);
    expect([refusal.code, worker.requests]).toEqual(["budget_too_small", []]);
    const usd = Number(/raise usd to ([\d.]+)/.exec(refusal.message)?.[1]);
    expect(await divide(file, { usd })).toMatchObject({ status: "done", answer: lost });
  });

  test("takes a cheaper reader when the best is too dear", async () => {
    const { file, lost } = orders(20_000);
    const [dear, cheap] = [100, 0.1].map((input) =>
      scripted(`at-${input}`, count, { price: { input, output: input }, contextTokens: 32_000 }),
    );
    const conductor = await conductorOf({ workers: [dear, cheap] });
    const result = await conductor.solve(TASK, { files: [file], strategy: "divide" });
    expect([result.answer, result.status, dear.requests]).toEqual([lost, "done", []]);
    expect(result.warnings).toEqual([expect.stringMatching(/too small for at-100. For that, raise usd to/)]);
  });

  test("is previewed with its cost for nothing, and the preview runs", async () => {
    const { file, lost } = orders(20_000);
    const { worker, conductor } = await counters();
    const preview = await conductor.plan(TASK, { files: [file], strategy: "divide" });
    expect(worker.requests).toEqual([]);
    expect(JSON.stringify(preview)).toMatch(/should cost about \$0\.\d+/);
    const result = await conductor.solve(TASK, { files: [file], plan: preview });
    expect(result).toMatchObject({ status: "done", answer: lost });
  });

  test("is partial when a part was missed, and a retry pays only for that part and the merges above it", async () => {
    const { file, bytes, lost } = orders(20_000);
    let isDown = true;
    const reply = (request: WorkerRequest) => {
      if (isDown && request.prompt.includes("\n12345,customer")) throw new Error("down");
      return count(request);
    };
    const { worker, conductor, divide } = await counters({}, reply, scratch());
    const first = await divide(file);
    expect(first.status).toBe("partial");
    expect(first.coverage!.read / bytes).toSatisfy((share) => share > 0.9 && share < 1);
    expect(first.warnings.join()).toContain(`conductor resume ${first.id} --retry`);

    isDown = false;
    worker.requests.length = 0;
    const second = await conductor.resume(first.id, { retry: true });
    expect(second).toMatchObject({ status: "done", answer: lost, coverage: { read: bytes } });
    expect(worker.requests.filter(({ prompt }) => lostIn(prompt) > 0)).toHaveLength(1);
  });

  test("goes on after a cancel without reading a part twice", async () => {
    const { file, lost } = orders(20_000);
    const stop = new AbortController();
    let asked = 0;
    const reply = (request: WorkerRequest) => (++asked === 30 && stop.abort(), count(request));
    const { worker, conductor, divide } = await counters({ concurrency: 1 }, reply, scratch());
    const { id, status, answer } = await divide(file, { signal: stop.signal });
    expect([status, answer]).toEqual(["cancelled", null]);
    const refusal = await conductor.resume(id, { limits: { usd: 0.15 } }).catch((error) => error);
    const usd = Number(/too little to read the rest.*--max-usd ([\d.]+)/.exec(refusal.message)?.[1]);
    expect(await conductor.resume(id, { retry: true, limits: { usd } })).toMatchObject({
      status: "done",
      answer: lost,
    });
    const reads = worker.requests.map(({ prompt }) => prompt).filter(lostIn);
    expect(reads.length - new Set(reads).size).toBeLessThanOrEqual(1);
  });

  test("loses no finding when the reports are too long to merge", async () => {
    const { file, lost } = orders(20_000);
    const list = ({ prompt, replies }: WorkerRequest) =>
      replies.length > 0 ? "Some." : (prompt.match(/^.*,LOST,.*$/gm)?.join("\n") ?? "");
    const { answer, status, warnings } = await (await counters({}, list)).divide(file, { depth: 0 });
    expect([`${lostIn(answer ?? "")}`, status]).toEqual([lost, "partial"]);
    expect(warnings.join()).toContain("No whole merge of the reports came");
  });

  test("reads a project, when nothing else is attached", async () => {
    const { folder, lost } = orders(2000);
    const { conductor } = await counters({}, count, scratch());
    expect(await conductor.solve(TASK, { project: folder, strategy: "divide" })).toMatchObject({
      status: "done",
      answer: lost,
    });
  });

  test("says what it lacks when nothing is attached", async () => {
    const { conductor } = await counters();
    await expect(conductor.solve(TASK, { strategy: "divide" })).rejects.toThrow(/there is none. Name some/);
  });
});

describe("large material", () => {
  test("is divided unasked where no worker has a shell", async () => {
    const { file, lost } = orders(100_000);
    const { conductor } = await counters({ contextTokens: 128_000 });
    expect(await conductor.solve(TASK, { files: [file] })).toMatchObject({ status: "done", answer: lost });
  });

  test("is a file in a worker's shell, which can neither change it nor get it in a prompt", async () => {
    const { file, bytes, lost } = orders(100_000);
    const find = `"$(find . -name orders.csv)"`;
    const { conductor, sent } = await scriptedTeam({
      "*": [sh(`echo x 2>/dev/null >> ${find}; grep -c ,LOST, ${find}; wc -c < ${find}`), lost],
    });
    const result = await conductor.solve(TASK, { files: [file], plan: lists([0, "Count."]) });
    expect(toolResults(result)[0]).toContain(`${lost}\n${bytes}`);
    expect(result).toMatchObject({ status: "done", coverage: { total: bytes } });
    expect(sent().length).toBeLessThan(30_000);
  });

  test("includes a file that only exceeds the worker's window", async () => {
    const { file, lost } = orders(20_000);
    const { config, sent } = await scriptedTeam({ "*": [sh(`grep -rhc ,LOST, .`), lost] });
    const conductor = await conductorOf(
      { workers: [{ ...config.workers[0], contextTokens: 100_000 }] },
      { home: scratch() },
    );
    const result = await conductor.solve(TASK, { files: [file], plan: lists([0, "Count."]) });
    expect([result.status, toolResults(result)[0]?.trim()]).toEqual(["done", lost]);
    expect(sent().length).toBeLessThan(30_000);
  });

  test("leaves the small files beside it whole", async () => {
    const notes = `${"A note.\n".repeat(1000)}The last note.\n`;
    const { conductor, sent } = await scriptedTeam({});
    await conductor.solve(TASK, {
      files: [orders(100_000).file, scratch({ notes })],
      plan: lists([0, "Count."]),
    });
    expect(sent()).toContain("The last note.");
    expect(sent().length).toBeLessThan(30_000);
  });

  test("gets no unconfined shell from a config that lifts the sandbox", async () => {
    const { conductor, server } = await scriptedTeam({}, { sandbox: "none" });
    const { reasoning } = await conductor.plan(TASK, { files: [orders(100_000).file] });
    expect([reasoning, server.requests]).toEqual([expect.stringMatching(/^w reads 3.1 MB in/), []]);
  });

  test.each([[[]], [[sh("no-such-program")]]])(
    "makes a guess from its start partial, after %j",
    async (tries) => {
      const { conductor } = await scriptedTeam({ "*": [...tries, "About 9."] });
      const result = await conductor.solve(TASK, {
        files: [orders(100_000).file],
        plan: lists([0, "Count."]),
      });
      expect(result.status).toBe("partial");
      expect(result.warnings.join()).toMatch(/No worker read all of: .*orders.csv.*strategy divide/);
    },
  );

  test("past 256 MiB is refused, with the limit", async () => {
    const file = join(scratch(), "huge.log");
    writeFileSync(file, "a line\n".repeat(20_000));
    truncateSync(file, 256 * 2 ** 20 + 1);
    const { divide } = await counters();
    await expect(divide(file)).rejects.toThrow(/256 MiB/);
  });
});

test("a plan whose ranges skip a fifth of a file is partial, and its coverage shows it", async () => {
  const { folder, file, bytes } = orders(1000);
  const { worker, conductor } = await counters({ contextTokens: 128_000 });
  const path = join(folder, "orders.csv");
  const planFor = (last: number) => ({
    ...lists([0, "First."], [0, "Second."], [0, "Add.", ["all"]]),
    files: [[`${path}:1-500`], [`${path}:501-${last}`], []],
  });
  const whole = await conductor.solve(TASK, { files: [file], plan: planFor(1001) });
  expect(whole).toMatchObject({ status: "done", answer: "142", coverage: { read: bytes, total: bytes } });
  expect(worker.requests[1].prompt).toContain(HEADER);
  const short = await conductor.solve(TASK, { files: [file], plan: planFor(800) });
  expect(short.status).toBe("partial");
  expect(short.coverage!.read / bytes).toBeCloseTo(0.8, 1);
  await expect(conductor.solve(TASK, { files: [file], plan: planFor(400) })).rejects.toThrow(
    "which is no range of that file's lines, 1-1001.",
  );
});

test("the terminal, show and MCP give the levels and the coverage", async () => {
  const { folder, file } = orders(100_000);
  const { call, env } = await cliHome(() => "None.");
  const solved = await call(["solve", TASK, "--file", file, "--strategy", "divide"]);
  const id = /run (\w+) done/.exec(solved.stderr)?.[1] ?? "";
  const mcp = await connect({ env, roots: [folder], cwd: scratch() });
  const { text, data } = await mcp.call("solve", { task: TASK, files: [file], strategy: "divide" });
  for (const shown of [solved.stderr, (await call(["show", id])).stdout, text]) {
    expect(shown).toMatch(/depth 1: \d+ calls, \$[\d.]+, changed the answer/);
    expect(shown).toContain("workers were shown 3.1 MB of the 3.1 MB attached (100%)");
  }
  expect(data.coverage.read).toBe(data.coverage.total);
  expect(mcp.client.getInstructions()).toContain('strategy "divide"');
});
