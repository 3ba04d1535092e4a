import { smoothie } from "../baselines/smoothie.ts";
import type { Wanted } from "../embedding/job-embeddings.ts";
import type { Vector } from "../embedding/vectors.ts";
import type { EvalTask } from "../tasks/task.ts";
import type { TrialOutcome } from "../trial.ts";
import type { LoggedRun } from "./batch-log.ts";
import type { DesignedPool } from "./design.ts";
import { digest } from "./digest.ts";
import type { Measured } from "./job.ts";
import type { Lab } from "./learned-arms.ts";
import { Tally } from "./tally.ts";

/** An arm whose runs are put together from the single workers' runs, and so are in no log. */
export interface Derived extends Measured {
  runs: LoggedRun[];
}

interface EmbeddedRun {
  outcome: TrialOutcome;
  vector?: Vector;
}

/** Smoothie picks among the replies that the single workers gave. It is charged for them all, and buys no more. */
export async function smoothieOf(
  lab: Lab,
  tasks: readonly EvalTask[],
): Promise<(pool: DesignedPool) => Derived> {
  const { arms, design } = lab;
  const { repeats } = design;
  const replies = await embeddedReplies(lab, tasks);
  return (pool) => {
    const { models } = pool;
    const arm = {
      ...arms.vote(pool),
      key: digest(["smoothie", models]),
      label: { method: "smoothie" as const },
    };
    const tally = new Tally(tasks);
    const runs = [...replies].flatMap(([place, ofTask]) => {
      const given = models.flatMap((model) => ofTask.get(model) ?? []);
      if (given.length < models.length) return [];
      const run = {
        arm,
        index: Math.floor(place / repeats),
        repeat: place % repeats,
        outcome: smoothed(given),
      };
      tally.add(run.index, run.outcome);
      return [run];
    });
    return { arm, tally, runs };
  };
}

/** By task and repeat, and then by worker. The log is read twice, so that no reply's text is held. */
async function embeddedReplies(
  { design: { models, repeats }, job, arms, embeddings }: Lab,
  tasks: readonly EvalTask[],
): Promise<Map<number, Map<string | undefined, EmbeddedRun>>> {
  const singles = models.map(({ name }) => arms.single(name));
  const replies = new Map<number, Map<string | undefined, EmbeddedRun>>();
  for await (const { arm, index, repeat, outcome } of job.logged(singles, tasks, repeats)) {
    const place = index * repeats + repeat;
    const ofTask = replies.get(place) ?? new Map<string | undefined, EmbeddedRun>();
    replies.set(place, ofTask.set(arm.label.worker, { outcome: { ...outcome, answer: null } }));
  }
  const disputed = new Map([...replies].filter(([, ofTask]) => !allAgree([...ofTask.values()])));
  async function* wanted(): AsyncGenerator<Wanted> {
    for await (const { arm, index, repeat, outcome } of job.logged(singles, tasks, repeats)) {
      const run = disputed.get(index * repeats + repeat)?.get(arm.label.worker);
      if (run && outcome.answer !== null)
        yield { text: outcome.answer, use: (vector) => (run.vector = vector) };
    }
  }
  await embeddings.loadReplies(wanted(), disputed.size * singles.length);
  return replies;
}

/** Then every pick gives the same result, and none needs an embedding. */
function allAgree([first, ...others]: readonly EmbeddedRun[]): boolean {
  const { extracted, verdict } = first?.outcome ?? {};
  const isSame = ({ outcome }: EmbeddedRun): boolean =>
    outcome.extracted === extracted && outcome.verdict === verdict;
  return extracted !== undefined && others.every(isSame);
}

function smoothed(given: readonly EmbeddedRun[]): TrialOutcome {
  const outcomes = given.map(({ outcome }) => outcome);
  const written = given.flatMap(({ outcome, vector }) => (vector ? [{ outcome, vector }] : []));
  const picked = written[smoothie(written.map(({ vector }) => vector))]?.outcome;
  const total = (amount: keyof TrialOutcome["usage"]): number =>
    outcomes.reduce((sum, { usage }) => sum + usage[amount], 0);
  return {
    ...(outcomes.find(({ verdict }) => verdict === "outage") ?? picked ?? (outcomes[0] as TrialOutcome)),
    usage: {
      calls: total("calls"),
      inputTokens: total("inputTokens"),
      outputTokens: total("outputTokens"),
      usd: total("usd"),
      seconds: Math.max(...outcomes.map(({ usage }) => usage.seconds)),
    },
  };
}
