// All that a prompt's training pays for, as trials of an ordinary job.
import type { Guidance } from "../../conductor/planners/guidance/guidance.ts";
import type { Score } from "../../conductor/planners/policy/policy-file.ts";
import type { Engine } from "../../engine/engine.ts";
import { ConductorError } from "../../errors.ts";
import { type Arm, Arms } from "../../eval/experiment/arms.ts";
import type { Design } from "../../eval/experiment/design.ts";
import { digest } from "../../eval/experiment/digest.ts";
import type { Job } from "../../eval/experiment/job.ts";
import type { EvalTask } from "../../eval/tasks/task.ts";
import type { TrialOutcome } from "../../eval/trial.ts";
import { mean } from "../../math/vectors.ts";
import { isAnswering } from "../../pool/worker.ts";
import { countOf } from "../../text/format.ts";
import { drawPool, type PoolSize } from "../prompt-set/draw.ts";
import type { Episode } from "./rewrite.ts";

export interface Setup {
  engine: Engine;
  design: Design;
  seed: number;
  poolSize?: PoolSize;
  rewriter: { name: string; sha256: string };
}

/** In the order of the tasks. One is missing after an outage, which is neither a win nor a loss. */
export type Episodes = (Episode | undefined)[];

/** The job's cap, or the daily one, has too little left. */
export class CapReached extends Error {}

/** The conductor with this guidance. A task's pool depends on the pass and not on the guidance, so runs come in pairs. */
export function guidedArm({ engine, design, seed, poolSize }: Setup, guidance: Guidance, pass: number): Arm {
  const arms = new Arms(design);
  const whole = engine.registry.pool(design.pools[0]?.workers ?? []);
  const models = design.models.map(({ name }) => name);
  const plain = (task: EvalTask): Arm => {
    const workers = drawPool(whole, poolSize, `${seed} ${pass} ${task.id}`);
    return arms.planned({ workers, models: models.filter((name) => workers.includes(name)) })[0] as Arm;
  };
  return {
    key: digest(["prompt", guidance, pass]),
    variant(task) {
      const arm = plain(task);
      return [arm.key, arm.variant?.(task)];
    },
    isTraining: true,
    label: { method: "conductor" },
    models,
    trial: (task) => ({ ...plain(task).trial(task), strategy: { method: "conductor", guidance } }),
  };
}

export function rewriterArm({ design, rewriter }: Setup): Arm {
  const arm = new Arms(design).single(rewriter.name);
  return { ...arm, key: digest(["rewrite", arm.key, rewriter.sha256]) };
}

/** As a task, a request is logged, capped and resumed like any run. Its grade is not read. */
export function requestTask(question: string, iteration: number): EvalTask {
  return { id: `rewrite ${iteration}`, question, answer: "", grader: "exact" };
}

export class Trials {
  /** The runs that have been made, or read from the log, without an outage. */
  finished = 0;
  readonly #setup: Setup;
  readonly #job: Job;

  constructor(setup: Setup, job: Job) {
    this.#setup = setup;
    this.#job = job;
  }

  /** Runs that are scored, so at least half of each prompt's must be graded. */
  measure(prompts: readonly Guidance[], tasks: readonly EvalTask[]): Promise<Episodes[]> {
    return this.#play(prompts, tasks, 0, Math.ceil(tasks.length / 2));
  }

  /** Runs for one iteration to learn from. */
  async sample(guidance: Guidance, tasks: readonly EvalTask[], iteration: number): Promise<Episodes> {
    const [episodes = []] = await this.#play([guidance], tasks, iteration, 1);
    return episodes;
  }

  async askRewriter(request: string, iteration: number): Promise<{ reply: string; isCutOff: boolean }> {
    const { engine, rewriter } = this.#setup;
    const { secrets } = engine.registry;
    await secrets.learn(request);
    const task = requestTask(secrets.hide(request), iteration);
    const [[outcome] = []] = await this.#run([rewriterArm(this.#setup)], [task]);
    if (!outcome || outcome.verdict === "outage")
      throw new ConductorError(
        "unavailable",
        `The rewriter, ${rewriter.name}, gave no reply: ${outcome?.detail} Mend it or name another with --rewriter. The same command goes on without paying twice.`,
      );
    const reply = outcome.answer ?? "";
    await secrets.learn(reply);
    return { reply: secrets.hide(reply), isCutOff: outcome.outOfTokens === true };
  }

  async #play(
    prompts: readonly Guidance[],
    tasks: readonly EvalTask[],
    pass: number,
    leastGraded: number,
  ): Promise<Episodes[]> {
    const arms = prompts.map((guidance) => guidedArm(this.#setup, guidance, pass));
    return (await this.#run(arms, tasks)).map((outcomes, at) => {
      const outages = outcomes.filter(({ verdict }) => verdict === "outage");
      if (tasks.length - outages.length < leastGraded)
        throw new ConductorError(
          "unavailable",
          `${outages.length} of ${countOf(tasks.length, "run")} ended in an outage. One cause: ${outages[0]?.detail} Once that is mended, the same command goes on without paying twice.`,
        );
      return outcomes.map((outcome, index) => {
        const task = tasks[index] as EvalTask;
        if (outcome.verdict === "outage") return undefined;
        return { task, outcome, workers: this.#described(arms[at]?.trial(task).workers ?? [], task) };
      });
    });
  }

  /** By arm, then by task. */
  async #run(arms: readonly Arm[], tasks: readonly EvalTask[]): Promise<TrialOutcome[][]> {
    const outcomes = arms.map((): TrialOutcome[] => []);
    await this.#job.run(arms, tasks, 1, (outcome, _, { arm, index }) => {
      (outcomes[arms.indexOf(arm)] as TrialOutcome[])[index] = outcome;
      this.finished += Number(outcome.verdict !== "outage");
    });
    if (this.#job.stoppedBy !== undefined) throw new CapReached(this.#job.stoppedBy);
    return outcomes;
  }

  #described(names: readonly string[], { question }: EvalTask): Episode["workers"] {
    const { engine } = this.#setup;
    const { workers, ranked, ranking } = engine.registry.pool(names, engine.ranking({ text: question }));
    return workers.map((worker) => {
      const { name, description } = worker;
      if (!isAnswering(worker)) return { name, traits: description };
      const price = worker.pricing?.listed;
      const traits = [
        description.replace(/\.$/, ""),
        worker === ranked[0] && "Taken for the strongest",
        ranking.summary(name),
        price ? `$${price.input} in, $${price.output} out per million tokens` : "Price unknown",
      ];
      return { name, traits: `${traits.filter(Boolean).join(". ")}.` };
    });
  }
}

export function winsOf(episodes: Episodes): (number | null)[] {
  return episodes.map((episode) => (episode ? Number(episode.outcome.verdict === "correct") : null));
}

export function scoreOf(episodes: Episodes): Score {
  const outcomes = episodes.flatMap((episode) => episode?.outcome ?? []);
  return {
    accuracy: mean(outcomes.map(({ verdict }) => Number(verdict === "correct"))),
    calls: mean(outcomes.map(({ usage }) => usage.calls)),
    usd: mean(outcomes.map(({ usage }) => usage.usd)),
  };
}

/** 1, 0 or -1 for each task on which both were graded. */
export function differences(ours: Episodes, theirs: Episodes): number[] {
  const others = winsOf(theirs);
  return winsOf(ours).flatMap((win, task) => {
    const other = others[task] ?? null;
    return win === null || other === null ? [] : [win - other];
  });
}
