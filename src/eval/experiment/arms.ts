import type { StrategyName } from "../../domain/spec.ts";
import type { EvalTask } from "../tasks/task.ts";
import type { Ablation, Baseline, Strategy, Team, Trial } from "../trial.ts";
import { type Design, type DesignedPool, identitiesOf, isPlanned, type Method } from "./design.ts";
import { digest } from "./digest.ts";
import { REVISIONS } from "./revisions.ts";

/** What a row of the report is about. */
export interface Label {
  method: Method;
  worker?: string;
  planner?: string;
  without?: Ablation;
  depth?: number;
  rounds?: number;
  samples?: number;
  reflections?: number;
  layers?: number;
}

/** One way of answering, to be tried on every task. */
export interface Arm {
  /** Equal keys and variants mean equal trials, in this job or an earlier one. Grading plays no part. */
  key: string;
  /** What the arm does for this task alone, such as whom it asks. */
  variant?(task: EvalTask): unknown;
  /** Its trials are on the training file. */
  isTraining?: true;
  label: Label;
  models: string[];
  trial(task: EvalTask): Trial;
}

/** Each model alone on the training file: its accuracy, and its mean dollars for a task. */
export interface Trained {
  scores: Record<string, number>;
  costs: Record<string, number>;
}

type Setup = Omit<Trial, "task">;

export class Arms {
  readonly #design: Design;
  readonly #trained: Trained | undefined;

  constructor(design: Design, trained?: Trained) {
    this.#design = design;
    this.#trained = trained;
  }

  single(worker: string): Arm {
    return this.#alone({ method: "single", worker });
  }

  /** The same trials under another key, so that they are never counted as test results. */
  training(arm: Arm, pass?: number): Arm {
    return { ...arm, key: digest(["train", arm.key, pass]), isTraining: true };
  }

  reflect(worker: string): Arm {
    const { reflections } = this.#design;
    return this.#alone({ method: "reflect", worker, reflections });
  }

  sample(worker: string, samples: number): Arm {
    return this.#alone({ method: "sample", worker, samples });
  }

  vote({ models }: DesignedPool): Arm {
    const { limits } = this.#design;
    return this.#together({ method: "vote" }, models, {
      limits,
      workers: models,
      strategy: { method: "vote" },
    });
  }

  moa({ models }: DesignedPool, aggregator: string): Arm {
    const { limits, layers } = this.#design;
    const setup: Setup = { limits, workers: models, strategy: { method: "moa", aggregator, layers } };
    return this.#together({ method: "moa", layers }, models, setup);
  }

  /** The conductor with each planner and ablation, and each strategy, at each depth and number of rounds. */
  planned(pool: DesignedPool): Arm[] {
    const { methods, planners, ablations } = this.#design;
    const conductors = (): Arm[] =>
      planners.flatMap(({ name: planner, sha256 }) =>
        [undefined, ...ablations].flatMap((without) =>
          this.#swept(
            pool,
            { method: "conductor", planner, without },
            { method: "conductor", without },
            sha256,
          ),
        ),
      );
    const strategy = (name: StrategyName & Method): Arm[] =>
      this.#swept(pool, { method: name }, { method: "strategy", name });
    return methods
      .filter(isPlanned)
      .flatMap((method) => (method === "conductor" ? conductors() : strategy(method)));
  }

  /** Asks the one worker that `route` names. */
  routed(method: "router" | "routerdc", { models }: DesignedPool, route: (task: EvalTask) => string): Arm {
    const { limits } = this.#design;
    const singles = new Map(models.map((worker) => [worker, this.single(worker)]));
    return {
      key: this.#key(models, [method, models, limits]),
      variant: route,
      label: { method },
      models,
      trial: (task) => (singles.get(route(task)) ?? this.single(route(task))).trial(task),
    };
  }

  masRouter(models: string[], teamFor: (task: EvalTask) => Team): Arm {
    const { limits } = this.#design;
    const { scores } = this.#trained ?? {};
    return {
      key: this.#key(models, ["masrouter", models, limits, this.#order(models)]),
      variant: teamFor,
      label: { method: "masrouter" },
      models,
      trial: (task) => ({ limits, workers: models, strategy: teamFor(task), scores, task }),
    };
  }

  #swept({ models, workers }: DesignedPool, label: Label, strategy: Strategy, planner?: string): Arm[] {
    const { depths, rounds: roundCounts, limits, conditions, skipsEasyReview } = this.#design;
    const checkOf = ({ entryPoint, visibleTests }: EvalTask): Trial["check"] =>
      visibleTests?.length ? { entryPoint, visibleTests } : undefined;
    return depths.flatMap((depth) =>
      roundCounts.map((rounds) => {
        const setup = { limits: { ...limits, depth, rounds }, workers, strategy, planner: label.planner };
        const arm = this.#together({ ...label, depth, rounds }, models, setup, planner);
        // A strategy weighs the workers' figures, where other methods heed only their order.
        const { scores, costs } = (strategy.method === "strategy" && this.#trained) || {};
        const figures = models.map((model) => [scores?.[model], costs?.[model]]);
        const prompts = this.#prompts(label.method === "conductor" ? "planner" : label.method);
        return {
          ...arm,
          key: digest([arm.key, REVISIONS.planning, prompts, figures, skipsEasyReview]),
          variant: (task) => checkOf(task) && [checkOf(task), conditions.python],
          trial: (task) => ({
            ...arm.trial(task),
            costs: this.#trained?.costs,
            check: checkOf(task),
            skipsEasyReview,
          }),
        };
      }),
    );
  }

  #alone(strategy: Extract<Baseline, { worker: string }>): Arm {
    const workers = [strategy.worker];
    const setup = { workers, strategy, limits: { ...this.#design.limits, depth: 0, rounds: 1 } };
    return {
      key: this.#key(workers, setup),
      label: strategy,
      models: workers,
      trial: (task) => ({ ...setup, task }),
    };
  }

  #together(label: Label, models: string[], setup: Setup, planner?: string): Arm {
    const { scores } = this.#trained ?? {};
    return {
      // A planner counts by its content, so that its file may move.
      key: this.#key(models, [{ ...setup, planner }, this.#order(models)]),
      label,
      models,
      // Scores travel with the trial, so that a runner with other profiles breaks ties the same way.
      trial: (task) => ({ ...setup, task, scores: scores ?? this.#design.profileScores(task.question) }),
    };
  }

  #order(models: readonly string[]): string[] {
    const { scores = {} } = this.#trained ?? {};
    return models.toSorted((a, b) => (scores[b] ?? 0) - (scores[a] ?? 0));
  }

  #prompts(prefix: string): [string, string][] {
    return Object.entries(this.#design.conditions.prompts).filter(([name]) => name.startsWith(prefix));
  }

  #key(models: readonly string[], setup: unknown): string {
    return digest([this.#prompts("worker"), identitiesOf(this.#design, models), setup]);
  }
}
