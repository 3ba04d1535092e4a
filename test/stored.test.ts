// What each release stored must open whole in every later one. Never edit the fixtures: add a migration.
// The files named stored-v2 hold release 0.2.0 to the same promise.
import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { Engine } from "../src/engine/engine.ts";
import { prepareExperiment } from "../src/eval/experiment/prepare.ts";
import { loadConfig } from "../src/config/load.ts";
import { evaluate, type EvaluateOptions, loadTasks } from "../src/eval/index.ts";
import { withSavedKeys } from "../src/install/saved-keys.ts";
import { Runs } from "../src/runs/runs.ts";
import { forecaster, served, twoSteps, user, WEATHER } from "./http/harness.ts";
import { startCli } from "./support/cli.ts";
import { conductorOf, scripted } from "./support/scripted.ts";
import { storedHome } from "./support/stored.ts";

describe("a home folder of release 0.1.0", () => {
  const copy = () => storedHome("v1");

  test("lists and shows its runs as they were", () => {
    const { home, read } = copy();
    const runs = new Runs({ home });
    onTestFinished(() => runs.close());
    const results = runs.store.list({}).map(({ id }) => runs.record(id).result);
    expect(results).toMatchObject(read("results.json"));
    expect(runs.record(results[1].id).spec.task.files).toMatchObject([
      { path: "notes.txt", text: "one\ntwo\n" },
    ]);
  });

  test("resumes its interrupted run, and repeats no finished call", async () => {
    const { home, read } = copy();
    const [interrupted] = read("results.json");
    const worker = scripted("a");
    const conductor = await conductorOf({ workers: [worker, scripted("broken")] }, { home });
    const { status, usage } = await conductor.resume(interrupted.id);
    expect({ status, calls: usage.calls }).toEqual({ status: "done", calls: interrupted.usage.calls + 1 });
    expect(worker.requests.map(({ replies }) => replies.map(({ text }) => text))).toEqual([
      ["did draft é", "did inner é"],
    ]);
  });

  test("knows its workers by their profiles", async () => {
    const { home } = copy();
    const engine = await Engine.open(await loadConfig(join(home, "config.json"), {}), { home, env: {} });
    onTestFinished(() => engine.close());
    expect(engine.profiles.of("large")).toMatchObject({
      measured: { tasks: 100, accuracy: 0.77 },
      domains: [{ domain: "products" }, { domain: "sums" }],
    });
  });

  test("plans as its policy did, and answers from its recording", async () => {
    const { home, read } = copy();
    const conductor = await conductorOf(join(home, "config.json"), { home });
    const { question, answer } = read("recording.jsonl");
    const { model_id, access_list, subtasks } = read("plan.json");
    const plan = await conductor.plan(question);
    expect(plan).toMatchObject({ model_id, access_list, warnings: [] });
    const weightsIn = (subtask?: string) => /\{.*\}/.exec(subtask ?? "")?.[0];
    expect(weightsIn(plan.subtasks.at(-1))).toBe(weightsIn(subtasks.at(-1)));
    expect((await conductor.solve(question)).answer).toBe(`The answer is ${answer}.`);
  });

  test("goes on with a policy's run that stopped in mid-plan, and knows the policy's own replies", async () => {
    const { home, read } = copy();
    const workers = ["large", "medium", "small", "mini", "tiny"].map((name) =>
      scripted(name, () => "The answer is 16."),
    );
    const planner = { policy: join(home, "policy.json") };
    const conductor = await conductorOf({ workers, planner }, { home: join(home, "unfinished") });
    const { status, answer, rounds } = await conductor.resume(read("unfinished/runs.json").policy);
    expect({ status, answer }).toEqual({ status: "done", answer: "The answer is 16." });
    expect(rounds[0]?.review).toMatch(/"16" leads/);
    expect(workers.map(({ requests }) => requests.length)).toEqual([0, 1, 1, 1, 0]);
  });

  test("counts a vote by the weights that its plan had", async () => {
    const { home, read } = copy();
    const models = ["a", "b", "c"].map((name) => scripted(name, () => "The answer is 1."));
    const workers = [...models, { name: "vote", provider: "vote" as const }];
    const conductor = await conductorOf({ workers }, { home: join(home, "unfinished") });
    expect((await conductor.resume(read("unfinished/runs.json").weighted)).answer).toBe("The answer is 2.");
  });

  test("takes the tool results that its waiting run asked for", async () => {
    const { home, read } = copy();
    const { id, message } = read("unfinished/runs.json").waiting;
    const first = await served(twoSteps(forecaster));
    await first.close();
    cpSync(join(home, "unfinished/runs.db"), join(first.engine.context.home, "runs.db"));
    const { client } = await first.restart();
    const results = ["sun", "rain"].map((content, index) => ({
      role: "tool" as const,
      tool_call_id: message.tool_calls[index].id,
      content,
    }));
    const reply = await client.chat.completions.create({
      model: "conductor",
      tools: [{ type: "function", function: WEATHER }],
      messages: [...user("Weather?"), message, ...results],
    });
    expect(reply).toMatchObject({
      choices: [{ message: { content: "Forecast: sun and rain." } }],
      conductor: { id },
    });
    expect(first.provider.requests).toHaveLength(1);
  });

  test("gives its saved keys, with their address", async () => {
    expect(await withSavedKeys({}, copy().home)).toMatchObject({
      ANTHROPIC_API_KEY: "saved-anthropic-0123456789",
      OPENAI_API_KEY: "saved-openai-0123456789",
      OPENAI_BASE_URL: "http://127.0.0.1:9/v1",
    });
  });

  test("finishes its interrupted job with the one call that was missing", async () => {
    const { home } = copy();
    const workers = [scripted("a", () => "The answer is 2."), scripted("b", () => "The answer is 3.")];
    const engine = await Engine.open({ config: { workers }, folder: home }, { home, env: {} });
    onTestFinished(() => engine.close());
    const file = join(home, "job/tasks.jsonl");
    const experiment = await prepareExperiment(engine, {
      benchmarks: [{ name: "tasks", tasks: await loadTasks(file) }],
      methods: ["single", "vote"],
      out: join(home, "job"),
    });
    const { report } = await experiment.run();
    expect(report.results.map(({ runs }) => runs)).toEqual([3, 3, 3]);
    expect(workers.map(({ requests }) => requests.length)).toEqual([0, 1]);
  });

  test("keeps the runs and the judge's rulings of every method, and converts them once", async () => {
    const { home, read } = copy();
    const { tasks, train } = read("all-methods/tasks.json");
    const workers = [scripted("a"), scripted("b")];
    const out = join(home, "all-methods");
    const options: EvaluateOptions = {
      config: { workers },
      home,
      out,
      train,
      judge: "a",
      methods: ["conductor", "single", "vote", "sample", "reflect", "moa", "router"],
      rounds: [1],
      reflections: 1,
      layers: 2,
    };
    const logged = () => readFileSync(join(out, "log.jsonl"), "utf8").match(/^\{"finished"/gm)?.length;
    const first = await evaluate(tasks, options);
    expect(first.results.map(({ runs }) => runs)).toEqual(Array(8).fill(2));
    expect(first.results.find(({ method }) => method === "conductor")?.accuracy).toBe(1);
    expect(first.notes).toContainEqual(expect.stringContaining("2 runs of the conductor came from"));
    const converted = logged();

    expect(await evaluate(tasks, options)).toEqual(first);
    expect(logged()).toBe(converted);
    expect(workers.flatMap(({ requests }) => requests)).toEqual([]);
  });

  test("goes on with its training from the checkpoint", async () => {
    const flags = ["--out", "policy.json", "--iterations", "20", "--config", "config.json"];
    const cwd = join(copy().home, "training");
    const { code, stderr } = await startCli(["train", "train.jsonl", ...flags], { cwd }).exit;
    expect(stderr).toContain("Going on from the checkpoint at iteration 1.");
    expect(code).toBe(0);
  });
});
