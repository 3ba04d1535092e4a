import { z } from "zod";
import { guidanceSchema } from "../conductor/planners/guidance/guidance.ts";
import { VERDICTS } from "../domain/patch-evidence.ts";
import { STRATEGIES } from "../domain/spec.ts";
import type { PaidCalls } from "./paid-calls.ts";
import { checkedTaskSchema, type EvalTask, repositorySchema } from "./tasks/task.ts";

const name = z.string().min(1);
const count = z.int().min(1);

/** What an ablation takes from the conductor: its steps' subtasks, or the examples in its planner's prompt. */
export const ABLATIONS = ["subtasks", "examples"] as const;
export type Ablation = (typeof ABLATIONS)[number];

export const TOPOLOGIES = [
  "direct",
  "stepwise",
  "chain",
  "complete",
  "debate",
  "reflection",
  "vote",
] as const;
export const MOST_AGENTS = 6;

const teamSchema = z.strictObject({
  method: z.literal("team"),
  topology: z.enum(TOPOLOGIES),
  agents: z
    .array(z.strictObject({ worker: name, role: name.optional() }))
    .min(1)
    .max(MOST_AGENTS),
  /** Answers for a team of several, unless they vote. */
  final: name,
});

export type Team = z.infer<typeof teamSchema>;

export const reflectionsSchema = count.max(25);
export const layersSchema = z.int().min(2).max(10);

const baselineSchema = z.discriminatedUnion("method", [
  z.strictObject({ method: z.literal("single"), worker: name }),
  z.strictObject({ method: z.literal("vote") }),
  z.strictObject({ method: z.literal("sample"), worker: name, samples: count.max(256) }),
  z.strictObject({ method: z.literal("reflect"), worker: name, reflections: reflectionsSchema }),
  z.strictObject({ method: z.literal("moa"), aggregator: name, layers: layersSchema }),
  teamSchema,
]);

/** A method whose whole plan is known before it runs. */
export type Baseline = z.infer<typeof baselineSchema>;

const strategySchema = z.discriminatedUnion("method", [
  baselineSchema,
  z.strictObject({
    method: z.literal("conductor"),
    without: z.enum(ABLATIONS).optional(),
    /** A prompt in training. It takes the place of the config's advice and examples. */
    guidance: guidanceSchema.optional(),
  }),
  z.strictObject({ method: z.literal("strategy"), name: z.enum(STRATEGIES) }),
  z.strictObject({
    method: z.literal("given"),
    /** A planner's whole reply. It is the root's last plan. */
    plan: z.string(),
    /** Makes `plan` a review of these replies, of which the last is the answer so far. They cost nothing. */
    earlier: z.array(z.strictObject({ worker: name, subtask: z.string(), text: z.string() })).optional(),
  }),
]);

export type Strategy = z.infer<typeof strategySchema>;

/** The part of a trial that is executed. It holds no gold answer, and names nothing outside a config. */
export const assignmentSchema = z.strictObject({
  question: z.string(),
  /** The pool, in the order that gives each worker its id. */
  workers: z.array(name).min(1),
  limits: z.strictObject({
    depth: z.int().min(0),
    rounds: count,
    steps: count,
    usd: z.number().min(0),
    tokens: count,
    calls: count,
    seconds: z.number().positive(),
  }),
  strategy: strategySchema,
  /** Who plans for `conductor`, and for the conductors nested in a given plan. By default, the config's planner. */
  planner: name.optional(),
  /** Nobody asked for rounds, so a model's plan of one step is not reviewed. */
  skipsEasyReview: z.boolean().optional(),
  /** Ranks the workers, highest first, in place of their profiles. */
  scores: z.record(z.string(), z.number()).optional(),
  /** With `scores`: each worker's mean dollars for a task. */
  costs: z.record(z.string(), z.number()).optional(),
  /** The task's visible tests, as the run's check. */
  check: checkedTaskSchema.omit({ question: true }).strict().optional(),
  /** The task's project. The paths in it are never sent to another machine. */
  repository: repositorySchema.optional(),
});

export type Assignment = z.infer<typeof assignmentSchema>;

/** One task, answered one way and graded. Plain JSON. */
export interface Trial extends Omit<Assignment, "question" | "repository"> {
  task: EvalTask;
}

/** What came of an assignment, before grading. */
export const executionSchema = z.object({
  answer: z.string().nullable(),
  /** In a project: how the answer changes it, and what the run's own check showed of that. */
  patch: z.string().optional(),
  evidence: z.enum(VERDICTS).optional(),
  /** Why the run says nothing about the method: a worker or the planner failed, or a shared cap cut it. */
  outage: z.string().optional(),
  /** The outage is the daily cap or the job's, so later trials will fare no better. */
  capped: z.boolean().optional(),
  /** What was wrong with a plan. A given plan is then not run. After a planner's, the usual fallback answers. */
  malformed: z.string().optional(),
  /** The model that was to answer reached its output cap first. That is a wrong answer, not an outage. */
  outOfTokens: z.boolean().optional(),
  /** The limit of its own that cut the run short. */
  stoppedBy: z.enum(["usd", "tokens", "calls", "seconds", "dailyUsd"]).optional(),
  usage: z.object({
    calls: z.number(),
    inputTokens: z.number(),
    outputTokens: z.number(),
    usd: z.number(),
    seconds: z.number(),
  }),
  /** Every step of the tree, each before those nested in it. */
  plan: z.array(
    z.object({
      path: z.string(),
      worker: z.string(),
      subtask: z.string(),
      access: z.union([z.array(z.int()), z.literal("all")]),
    }),
  ),
  /** How many levels of conductor really nested. */
  depth: z.int(),
  /** The most rounds that one conductor ran. */
  rounds: z.int(),
  warnings: z.array(z.string()),
});

export type Execution = z.infer<typeof executionSchema>;

export const outcomeSchema = executionSchema.extend({
  verdict: z.enum(["correct", "wrong", "malformed", "outage"]),
  extracted: z.string().optional(),
  unanswered: z.literal(true).optional(),
  detail: z.string().optional(),
  /** In a job's log: a digest of all that decided the verdict. When that changes, the answer is graded again. */
  gradedBy: z.string().optional(),
  /** In a job's log: the first release made this run, with prompts that may have changed since. */
  isInherited: z.literal(true).optional(),
});

export type TrialOutcome = z.infer<typeof outcomeSchema>;

export interface TrialOptions {
  signal?: AbortSignal;
  /** Names this trial and no other, across restarts, so that the calls it has paid for are not made again. */
  key?: string;
}

export interface TrialRunner {
  /** Throws a `ConductorError` if the tasks need a judge, a command or a sandbox that is missing. */
  prepare(tasks: readonly Pick<EvalTask, "grader">[]): Promise<void>;
  /** Rejects only on an abort, or with a `ConductorError`: an unknown worker, too small a budget, a lost queue. */
  run(trial: Trial, options?: TrialOptions): Promise<TrialOutcome>;
  /** Grades an execution that an earlier `run` gave. Only a judge is paid. */
  grade(trial: Trial, execution: Execution, signal?: AbortSignal): Promise<TrialOutcome>;
  close(): Promise<void>;
}

/** Executes assignments: in this process, or on a queue's runners. */
export type Execute = (assignment: Assignment, options?: TrialOptions) => Promise<Execution>;

/** What lets a job stop and go on: its dollars, and the calls of its unfinished trials. */
export interface JobAccount extends PaidCalls {
  /** The same after a restart. */
  readonly id: string;
  readonly limitUsd: number;
  /** With requests in flight at their worst case. */
  readonly spentUsd: number;
  /** `held` is the change in what is only reserved. */
  spend(usd: number, held: number): void;
}
