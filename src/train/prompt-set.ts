import type { RoundRequest } from "../conductor/planner.ts";
import { type PlannerPromptOptions, plannerPrompt } from "../conductor/planners/planner-prompt.ts";
import { planLists } from "../conductor/syntax/parse-plan.ts";
import { isCandidate } from "../domain/candidate.ts";
import { publicReplies } from "../pool/custom-worker.ts";
import { ConductorError } from "../errors.ts";
import { shuffled } from "../eval/draw-pools.ts";
import { type EvalTask, plainTask } from "../eval/tasks/task.ts";
import type { RoundPlan } from "../domain/plan.ts";
import type { Result } from "../events/result.ts";
import type { Pool } from "../pool/pool.ts";
import type { Engine, Prepared } from "../engine/engine.ts";
import { nextRequest } from "./prompt-set/capture.ts";
import { drawPlan, drawPool, type PoolSize } from "./prompt-set/draw.ts";
import { TURN_VERSION, type RewardTurn } from "./rewards/turn.ts";

const TASKS_AT_ONCE = 16;

/** One line of a training set. */
export interface PromptRow {
  prompt: { role: "system" | "user"; content: string }[];
  /** A valid plan, drawn at random, for a supervised warm start. */
  example: string;
  /** What `/v1/rewards` needs beside a completion. It holds the gold answer, so the model must not see it. */
  turn: RewardTurn;
}

export interface PromptSetOptions {
  /** The workers that pools are drawn from. */
  pool: Pool;
  /** Makes a run of `question` with these workers, as `solve` would. */
  prepare(question: string, workers: string[]): Promise<Prepared>;
  prompt: PlannerPromptOptions;
  /** How many models a pool has. By default, all of them. */
  poolSize?: PoolSize;
  /** The share of tasks that also get a review turn. Each runs a first round, which calls workers. */
  reviews?: number;
  /** How often each task is drawn. */
  repeats?: number;
  seed?: number;
  engine: Pick<Engine, "start">;
  signal?: AbortSignal;
  /** Told of each first round that was run, and of whether it gave a review turn. */
  onRound?(task: EvalTask, result: Result, isReviewed: boolean): void;
}

/** The prompts that a planner is sent for `tasks`. They are taken from real runs, so they cannot drift from those. */
export async function* promptSet(
  tasks: readonly EvalTask[],
  options: PromptSetOptions,
): AsyncGenerator<PromptRow> {
  const { poolSize, pool, reviews = 0, repeats = 1, seed = 0, signal } = options;
  if (poolSize && poolSize.max > pool.ranked.length) {
    throw new ConductorError(
      "invalid_input",
      `--pool-size: a pool of ${poolSize.max} cannot be drawn from ${pool.ranked.length}. Lower it, or add models.`,
    );
  }
  if (tasks.some(({ repository }) => repository))
    throw new ConductorError(
      "invalid_input",
      "Repository tasks make no prompt set, since a reward server runs no project's tests. Use conductor train.",
    );
  const ids = tasks.map((task) => task.id);
  for (let pass = 0; pass < repeats; pass++) {
    const reviewed = new Set(shuffled(ids, `${seed} ${pass}`).slice(0, Math.round(reviews * ids.length)));
    for (let start = 0; start < tasks.length; start += TASKS_AT_ONCE) {
      signal?.throwIfAborted();
      const rows = tasks
        .slice(start, start + TASKS_AT_ONCE)
        .map((task) => rowsFor(task, `${seed} ${pass} ${task.id}`, reviewed.has(task.id), options));
      yield* (await Promise.all(rows)).flat();
    }
  }
}

async function rowsFor(
  task: EvalTask,
  seed: string,
  withReview: boolean,
  options: PromptSetOptions,
): Promise<PromptRow[]> {
  const pool = drawPool(options.pool, options.poolSize, `${seed} pool`);
  const prepared = await options.prepare(task.question, pool);
  const { spec } = prepared;
  const { workers, limits } = spec;
  if (options.reviews && limits.rounds < 2)
    throw new ConductorError("invalid_input", "--reviews: a run of one round has no review. Raise --rounds.");

  const plain = await plainTask(task);
  const rowOf = (request: RoundRequest): PromptRow => {
    const { system, text } = plannerPrompt(request, options.prompt);
    const earlier = publicReplies(request.visible).map(({ worker, subtask, text }) => ({
      worker,
      subtask,
      text,
    }));
    return {
      prompt: [
        { role: "system", content: system },
        { role: "user", content: text },
      ],
      example: asPython(drawPlan(request, `${seed} example ${request.round}`), workers),
      turn: {
        version: TURN_VERSION,
        task: { ...plain, question: spec.task.text },
        workers,
        limits: { ...limits, ...request.scope.run.ledger.left },
        ...(earlier.length > 0 && { earlier }),
      },
    };
  };

  const first = (await nextRequest(options.engine, prepared, options.signal)).request as RoundRequest;
  const rows = [rowOf(first)];
  if (!withReview) return rows;
  // A turn does not say whose reply a vote passed on, so a vote in the review would count that reply twice.
  const plan = drawPlan(first, `${seed} first round`, { mayVote: false });
  const { request, result } = await nextRequest(
    options.engine,
    { ...prepared, spec: { ...spec, plan } },
    options.signal,
  );
  const isReviewed = request !== undefined && isScorable(request, plan);
  options.onRound?.(task, result, isReviewed);
  return isReviewed ? [...rows, rowOf(request)] : rows;
}

/** Every step gave a whole reply, and some budget is left to act on the review. */
function isScorable({ visible, scope }: RoundRequest, { steps }: RoundPlan): boolean {
  const { usd, tokens, calls } = scope.run.ledger.left;
  const whole = visible.filter((seen) => isCandidate(seen) && !seen.reply.incomplete);
  return whole.length === steps.length && usd >= 0 && tokens > 0 && calls > 0;
}

function asPython(plan: RoundPlan, workers: readonly string[]): string {
  const literal = (value: unknown): string =>
    Array.isArray(value) ? `[${value.map(literal).join(", ")}]` : JSON.stringify(value);
  return Object.entries(planLists(plan, workers))
    .map(([name, list]) => `${name} = ${literal(list)}`)
    .join("\n");
}
