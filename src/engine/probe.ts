// The two kinds of request on which every run depends, sent to one worker as a run would send them.
import { randomInt } from "node:crypto";
import { z } from "zod";
import { singleStepPlan } from "../conductor/planner.ts";
import { PromptedPlanner } from "../conductor/planners/prompted.ts";
import { mergeLimits } from "../config/limits.ts";
import type { RunSpec } from "../domain/spec.ts";
import type { EventOf } from "../events/events.ts";
import { type Result, stepsOf } from "../events/result.ts";
import { ModelWorker } from "../pool/model-worker.ts";
import { Pool } from "../pool/pool.ts";
import { localPacer } from "../pool/slots.ts";
import { type AnsweringWorker, countedPricing } from "../pool/worker.ts";
import type { RunDeps } from "../runs/run.ts";
import { oneLine } from "../text/shorten.ts";
import { defineTool, guarded } from "../tools/define-tool.ts";
import type { Engine } from "./engine.ts";

/** `unproven`: the server took the requests, but the model did not show that it can do the thing. */
export type Outcome = "ok" | "unproven" | "failed" | "skipped";

interface Trial {
  outcome: Outcome;
  /** Why it failed, or is unproven. */
  why?: string;
}

interface Ending extends Result {
  isPlanned: boolean;
  /** The warning that the planner gave no plan that could be used. */
  setback: EventOf<"warning"> | undefined;
  /** Why a tool that was offered may not have run. */
  noToolRan: string;
}

/** For a worker that is paid by the token. Claude's smallest thinking budget still fits. */
const OUTPUT_CAP = 1500;
/** What a worker may spend: the input of all its requests, and room to reserve a tool turn with its answer. */
const ALLOWANCE = { inputTokens: 12_000, outputTokens: 4 * OUTPUT_CAP };

const PLAN_TASK = "Which is larger, 17 times 23 or 400?";
const PLAIN_TASK = "Reply with the single word: ready";
const TOOL_TASK = 'Call the tool look_up with the item "bolts". Then reply with the number that it returns.';

export class Probe {
  usd = 0;
  seconds = 0;
  /** What was adapted, retried or refused on the way. */
  readonly warnings = new Set<string>();
  readonly #engine: Engine;
  readonly #worker: AnsweringWorker;
  readonly #limits: RunSpec["limits"];
  readonly #signal: AbortSignal;
  /** What went wrong with the latest request, if anything did. */
  #lastError: string | undefined;

  constructor(worker: AnsweringWorker, engine: Engine, seconds: number, signal: AbortSignal) {
    const allowance = worker.traits.uncapped ? 0 : countedPricing(worker)?.cost(ALLOWANCE);
    const limits = mergeLimits(engine.config.limits, { depth: 0, rounds: 1, seconds });
    this.#engine = engine;
    this.#signal = signal;
    this.#worker = worker;
    this.#limits = limits;
    if (!allowance || !(worker instanceof ModelWorker)) return;
    const maxOutputTokens = Math.min(OUTPUT_CAP, worker.settings.maxOutputTokens ?? OUTPUT_CAP);
    const deps = { secrets: engine.registry.secrets, pacer: localPacer(), backoffMs: 500 };
    this.#worker = new ModelWorker({ ...worker.settings, maxOutputTokens }, worker.model, deps);
    this.#limits = { ...limits, usd: Math.min(limits.usd, allowance) };
  }

  /** Asks for a plan with the planner's real prompt, and runs none of it. */
  async plan(): Promise<Trial> {
    const { isPlanned, setback, stoppedBy } = await this.#run({ task: { text: PLAN_TASK } });
    if (setback) return this.#trialOf(setback.cause, setback.code === "invalid_plan");
    return isPlanned ? { outcome: "ok" } : this.#stopped(stoppedBy);
  }

  /** A call, its result sent back, and an answer that uses it. A worker that calls no tools just answers. */
  async toolTurn(): Promise<Trial> {
    const { name, traits, health } = this.#worker;
    if (health.resting) return { outcome: "skipped" };
    const stock = String(randomInt(100, 1000));
    let wasCalled = false;
    const lookUp = defineTool(
      "look_up",
      "How many of an item are in stock.",
      z.object({ item: z.string() }),
      async () => {
        wasCalled = true;
        return { text: stock };
      },
    );
    const tools = [guarded(lookUp, this.#engine.registry.secrets)];
    const hasTools = traits.tools && !traits.explores;
    const text = hasTools ? TOOL_TASK : PLAIN_TASK;
    const { answer, rounds, stoppedBy, noToolRan } = await this.#run(
      { task: { text }, plan: singleStepPlan(name, "", text) },
      hasTools ? async () => ({ tools, warnings: [] }) : undefined,
    );
    if (answer === null)
      return stoppedBy ? this.#stopped(stoppedBy) : this.#trialOf([...stepsOf(rounds)][0]?.error);
    if (!hasTools) return { outcome: "skipped" };
    if (wasCalled && answer.includes(stock)) return { outcome: "ok" };
    return this.#trialOf(wasCalled ? "its answer did not use the tool's result." : noToolRan, true);
  }

  #trialOf(error = "it gave no answer.", isUnproven = false): Trial {
    // That cap is ours, and a real run has a far larger one.
    if (error.includes(`all ${OUTPUT_CAP} output tokens`))
      return { outcome: "unproven", why: `it thought for longer than this test's ${OUTPUT_CAP} tokens.` };
    const why = error.replace(`${this.#worker.name} failed: `, "");
    return { outcome: isUnproven ? "unproven" : "failed", why };
  }

  #stopped(limit: string | undefined): Trial {
    if (limit === "seconds")
      return this.#trialOf(
        `it gave no reply within ${this.#limits.seconds} seconds. Raise --max-seconds if it is only slow.`,
      );
    // Retries of a request that keeps failing use up the allowance too.
    if (this.#lastError) return this.#trialOf(this.#lastError);
    // A worker whose requests were accepted is not at fault for using up its allowance.
    return this.#trialOf(limit && `the ${limit} limit left no room for the request.`, this.usd > 0);
  }

  async #run(asked: Pick<RunSpec, "task" | "plan">, tools?: RunDeps["tools"]): Promise<Ending> {
    const worker = this.#worker;
    // A broken prompt file is the planner's fault, and is reported there, so it fails no worker.
    const prompt = await this.#engine.plannerPrompt().catch(() => ({}));
    const planner = new PromptedPlanner({ ...prompt, model: worker });
    const limits = { ...this.#limits, usd: this.#limits.usd - this.usd };
    const spec: RunSpec = { ...asked, limits, effort: "low", effortIsChosen: true, workers: [worker.name] };
    const { run, ended } = this.#engine.start(
      { spec, deps: { pool: new Pool([worker]), planner, tools }, warnings: [] },
      { store: false, signal: this.#signal },
    );
    let isPlanned = false;
    let setback: EventOf<"warning"> | undefined;
    let noToolRan = "it called no tool.";
    run.subscribe((event) => {
      if (event.type === "call_ended") {
        this.#lastError = event.fault === "adapted" ? undefined : event.error;
        if (event.fault === "no_tools" || event.error?.includes('refused the tool "look_up"'))
          noToolRan = "its server refuses tools, so it works without them.";
      }
      if (event.type === "tool_started")
        noToolRan = `its call ${oneLine(`${event.call.name}(${event.call.arguments})`, 80)} did not fit the tool.`;
      if (event.type === "planned" && !asked.plan) {
        isPlanned = !event.lastResort;
        run.stop("cancelled");
      }
      if (event.type !== "warning") return;
      if (event.code === "planner_failed" || event.code === "invalid_plan") setback = event;
      else if (event.code !== "step_failed") this.warnings.add(event.message);
    });
    const result = await ended;
    this.usd += result.usage.usd;
    this.seconds += result.usage.seconds;
    return { ...result, isPlanned, setback, noToolRan };
  }
}
