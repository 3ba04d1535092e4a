// The runs and previews that release 0.2.0 stored. Never edit the fixtures: add a migration.
import { execFileSync } from "node:child_process";
import { cpSync, existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import Sqlite from "libsql";
import { describe, expect, onTestFinished, test } from "vitest";
import type { Check, Result, RoundResult } from "../src/index.ts";
import { callCli } from "./support/cli.ts";
import { isPlanning, planText } from "./support/plans.ts";
import { startProviderServer } from "./support/provider-server.ts";
import { scratch } from "./support/scratch.ts";
import { conductorOf, scripted } from "./support/scripted.ts";
import { storedHome } from "./support/stored.ts";

/** Where the stored runs say that their repository is. */
const STORED_REPOSITORY = "/tmp/stored-v2/repo";
const SUBFOLDER = "packages/sum";

/** `results` holds each run as the release itself read it back. */
function copy() {
  const { home, read } = storedHome("v2");
  const results: Record<string, Result> = read("results.json");
  return { home, read, results, conductor: commandAt(home) };
}

function commandAt(home: string) {
  return (...args: string[]) => callCli(args, { env: { CONDUCTOR_HOME: home } });
}

/** Also makes the repository again, with the project at its top and in a subfolder, and points the runs at it. */
function copyWithRepository() {
  const stored = copy();
  const repository = scratch();
  for (const folder of [".", SUBFOLDER])
    cpSync(join(stored.home, "project"), join(repository, folder), { recursive: true });
  execFileSync("git", ["init", "--quiet"], { cwd: repository });
  const database = new Sqlite(":memory:");
  // Only DETACH makes libsql let go of a file at once.
  database.prepare("ATTACH ? AS store").run([join(stored.home, "runs.db")]);
  database
    .prepare("UPDATE store.journal SET events = replace(events, ?, ?)")
    .run([STORED_REPOSITORY, JSON.stringify(repository).slice(1, -1)]);
  database.exec("DETACH store");
  database.close();
  return { ...stored, repository };
}

function filesIn(project: string) {
  const text = (file: string) =>
    existsSync(join(project, file)) ? readFileSync(join(project, file), "utf8") : undefined;
  return { sum: text("sum.txt"), added: text("docs/new.txt"), deleted: text("old.txt") };
}

const UNTOUCHED = { sum: "1 + 1 = 3\n", added: undefined, deleted: "stale\n" };
const PATCHED = { sum: "1 + 1 = 2\n", added: "fresh é\n", deleted: undefined };

/** Who did each step and how it ended, without the costs, which follow the prompts. */
function outline(rounds: RoundResult[] = []): object[] {
  return rounds.flatMap(({ steps }) =>
    steps.flatMap(({ path, worker, status, reply, check, rounds: nested }) => [
      { path, worker, status, reply, check },
      ...outline(nested),
    ]),
  );
}

/** Workers that count up from `first`, a check that wants `wanted`, and all that either did, in order. */
function guessing(first: number, wanted: number) {
  const happened: string[] = [];
  let next = first;
  const guess = () => {
    happened.push(`asked for ${next}`);
    return `guess ${next++}`;
  };
  const check: Check = (answer) => {
    const guessed = Number(answer.slice("guess ".length));
    happened.push(`checked ${guessed}`);
    const passed = guessed === wanted;
    return { passed, score: guessed / wanted, output: passed ? "" : "Higher." };
  };
  return { workers: [scripted("a", guess), scripted("b", guess)], check, happened };
}

const askedAndChecked = (...guesses: number[]) => guesses.flatMap((n) => [`asked for ${n}`, `checked ${n}`]);

function voters(answers: Record<string, number>) {
  return Object.entries(answers).map(([name, answer]) => scripted(name, () => `The answer is ${answer}.`));
}

test("every run opens as it was stored", async () => {
  const { results, conductor } = copy();
  expect(Object.keys(results)).toHaveLength(12);
  for (const [name, result] of Object.entries(results)) {
    const shown = JSON.parse((await conductor("show", result.id, "--json")).stdout);
    // That release gave a level's bill and its worst cases as one figure.
    for (const level of shown.levels ?? [])
      level.usd = expect.closeTo(level.usd + (level.reservedUsd ?? 0), 9);
    expect(result.levels, name).toEqual(
      shown.levels?.map((level: object) => ({ ...level, reservedUsd: undefined })),
    );
    expect(shown, name).toMatchObject({ ...result, ...(result.levels && { levels: expect.any(Array) }) });
    expect(shown.patch, name).toBe(result.patch);
  }
});

describe.each([
  { name: "top", what: "a project at the top of a repository", folder: ".", other: SUBFOLDER },
  { name: "subfolder", what: "a project in a subfolder", folder: SUBFOLDER, other: "." },
  { name: "tried", what: "a diff that only run_check was given", folder: ".", other: SUBFOLDER },
  { name: "applyTo", what: "a check with applyTo", folder: ".", other: SUBFOLDER },
])("the patch of $what", ({ name, folder, other }) => {
  test("is put in its project by apply", async () => {
    const { results, conductor, repository } = copyWithRepository();
    expect(await conductor("apply", results[name].id)).toMatchObject({ code: 0, stderr: "" });
    expect(filesIn(join(repository, folder))).toEqual(PATCHED);
    expect(filesIn(join(repository, other))).toEqual(UNTOUCHED);
  });

  test("is shown as a diff that git applies", async () => {
    const { results, conductor, repository } = copyWithRepository();
    const { stdout, stderr } = await conductor("show", results[name].id, "--patch");
    // Outside a repository's top, the command says which flag git needs.
    const flags = /--directory=[\w/]+/.exec(stderr.replaceAll('"', "")) ?? [];
    execFileSync("git", ["-c", "core.autocrlf=false", "apply", ...flags], { cwd: repository, input: stdout });
    expect(filesIn(join(repository, folder))).toEqual(PATCHED);
    expect(filesIn(join(repository, other))).toEqual(UNTOUCHED);
  });
});

test("an apology that followed a failed patch stays the answer, and is not applied", async () => {
  const { results, conductor, repository } = copyWithRepository();
  const { id } = results.apology;
  const shown = JSON.parse((await conductor("show", id, "--json")).stdout);
  expect(shown).toMatchObject({ status: "partial", answer: "Sorry, I cannot do this.", answerFrom: "1.2" });
  expect((await conductor("apply", id)).code).toBe(2);
  expect(filesIn(repository)).toEqual(UNTOUCHED);
});

describe("an interrupted run", () => {
  test("goes on with its tool loop, and repeats no tool and no paid call", async () => {
    const { home, results, conductor, repository } = copyWithRepository();
    const server = await startProviderServer(() => "Done.");
    onTestFinished(() => server.close());
    const checkLog = join(home, "checks.log");
    writeFileSync(join(repository, "notes.txt"), "Written since.\n");
    const coder = {
      name: "coder",
      model: "coder",
      baseURL: `${server.url}/v1`,
      price: { input: 1, output: 4 },
    };
    const library = await conductorOf(
      {
        workers: [{ ...coder, provider: "openai-compatible" }],
        checks: { sums: { command: [process.execPath, "check.cjs", checkLog], inProject: true } },
        sandbox: { write: [dirname(checkLog)] },
      },
      { home },
    );
    const { id, usage } = results.toolLoop;
    const result = await library.resume(id);
    expect(result).toMatchObject({ status: "done", answer: "Done.", usage: { calls: usage.calls + 1 } });
    const contents = (patch = "") => patch.match(/^index .*/gm)?.sort();
    expect(contents(result.patch)).toEqual(contents(results.tried.patch));
    const toolResults = server.requests.map(({ body }) =>
      body.messages.filter(({ role }) => role === "tool").map(({ content }) => content),
    );
    expect(toolResults).toEqual([["1\tMind the café.", "The check passed.\nright"]]);
    // Twice on the answer's files, and twice on the unchanged project to compare. Not for the worker's call.
    expect(readFileSync(checkLog, "utf8")).toBe("ran\n".repeat(4));
    await conductor("apply", id);
    expect(filesIn(repository)).toEqual(PATCHED);
  });

  test("goes on with its nested search, one checked attempt at a time, until the first passes", async () => {
    const { home, results } = copy();
    const { workers, check, happened } = guessing(3, 6);
    const { id, usage } = results.nestedSearch;
    const result = await (await conductorOf({ workers }, { home })).resume(id, { check });
    expect(happened).toEqual(askedAndChecked(3, 4, 5, 6));
    expect(result).toMatchObject({
      status: "done",
      answer: "guess 6",
      answerFrom: "1.3.1.2",
      usage: { calls: usage.calls + 4 },
    });
  });

  test("stops at a pass within the search plan that it had stored", async () => {
    const { home, results } = copy();
    const { workers, check, happened } = guessing(3, 3);
    const result = await (await conductorOf({ workers }, { home })).resume(results.nestedSearch.id, {
      check,
    });
    expect(happened).toEqual(askedAndChecked(3));
    expect(result).toMatchObject({ status: "done", answer: "guess 3", answerFrom: "1.2.1.2" });
  });

  test("goes on with its cascade, and counts the answers that it had", async () => {
    const { home, results } = copy();
    const workers = voters({ a: 1, b: 2, c: 2, d: 4 });
    const result = await (await conductorOf({ workers }, { home })).resume(results.cascade.id);
    expect(result).toMatchObject({ status: "done", answer: "The answer is 2." });
    expect(workers.map(({ requests }) => requests.length)).toEqual([0, 0, 1, 0]);
  });

  test("closes its policy's vote, and asks nobody", async () => {
    const { home, results } = copy();
    const workers = voters({ large: 0, medium: 0, small: 0, mini: 0, tiny: 0 });
    const planner = { policy: join(storedHome("v1").home, "policy.json") };
    const result = await (await conductorOf({ workers, planner }, { home })).resume(results.policy.id);
    expect(result).toMatchObject({ status: "done", answer: "The answer is 16." });
    expect(workers.flatMap(({ requests }) => requests)).toEqual([]);
  });
});

describe("a partial run that is retried", () => {
  const retry = { retry: true, limits: { calls: 10 } };

  test("gets the plan that its budget had no room for", async () => {
    const { home, results } = copy();
    const worker = scripted("a", (request) =>
      isPlanning(request) ? planText([0, "Improve it.", ["all"]]) : "A better answer.",
    );
    const conductor = await conductorOf({ workers: [worker] }, { home });
    expect(await conductor.resume(results.skippedPlan.id, retry)).toMatchObject({
      status: "done",
      answer: "A better answer.",
      answerFrom: "2.1",
      usage: { calls: 3 },
    });
    expect(worker.requests.map(isPlanning)).toEqual([true, false]);
    expect(worker.requests[1].replies).toMatchObject([{ text: "A hasty answer." }]);
  });

  test("runs its skipped step and the one that lacked it, and no other", async () => {
    const { home, results } = copy();
    const worker = scripted("a");
    const conductor = await conductorOf({ workers: [worker] }, { home });
    expect(await conductor.resume(results.skippedStep.id, retry)).toMatchObject({
      status: "done",
      answer: "a did finish",
      answerFrom: "2.2",
      usage: { calls: 4 },
    });
    expect(worker.requests.map(({ subtask }) => subtask)).toEqual(["polish", "finish"]);
    expect(worker.requests[0].replies).toMatchObject([{ text: "a did draft" }]);
  });
});

describe("a run that a locked store left in a file", () => {
  function unsaved() {
    const stored = copy();
    const home = join(stored.home, "unsaved");
    const files = () => readdirSync(home).filter((name) => name.startsWith("unsaved-"));
    return { home, ids: stored.read("unsaved/runs.json"), files };
  }

  test("is taken into the store if it ended", async () => {
    const { home, ids, files } = unsaved();
    expect(JSON.parse((await commandAt(home)("show", ids.ended, "--json")).stdout)).toMatchObject({
      status: "done",
      answer: "a did finish",
      answerFrom: "1.2",
      usage: { calls: 2 },
    });
    expect(files()).not.toContain(`unsaved-${ids.ended}.jsonl`);
  });

  test("resumes if it was killed, with the reply that only the file holds", async () => {
    const { home, ids, files } = unsaved();
    const worker = scripted("a");
    const result = await (await conductorOf({ workers: [worker] }, { home })).resume(ids.killed);
    expect(result).toMatchObject({ status: "done", answer: "a did finish", usage: { calls: 3 } });
    expect(worker.requests).toMatchObject([{ subtask: "finish", replies: [{ text: "a did draft" }] }]);
    expect(files()).not.toContain(`unsaved-${ids.killed}.jsonl`);
  });
});

describe("a saved preview that is given back as the plan", () => {
  const summary = ({ status, answer, answerFrom, usage, rounds }: Result) => ({
    status,
    answer,
    answerFrom,
    calls: usage.calls,
    steps: outline(rounds),
  });

  test("searches as it did", async () => {
    const { preview, result } = copy().read("previews/search.json");
    const { workers, check, happened } = guessing(1, 3);
    const again = await (await conductorOf({ workers })).solve("Guess the number.", { plan: preview, check });
    expect(summary(again)).toEqual(summary(result));
    expect(happened).toEqual(askedAndChecked(1, 2, 3));
  });

  test("cascades as it did", async () => {
    const { preview, result } = copy().read("previews/cascade.json");
    const conductor = await conductorOf({ workers: voters({ a: 1, b: 2, c: 2, d: 4 }) });
    const again = await conductor.solve("What is 1 + 1?", { plan: preview, strategy: "cascade" });
    expect(summary(again)).toEqual(summary(result));
  });
});
