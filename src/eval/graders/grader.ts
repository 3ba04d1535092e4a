import type { Environment } from "../../system/environment.ts";
import type { EvalTask } from "../tasks/task.ts";

export interface Grade {
  /** An outage is a failure of the grader. It says nothing about the reply. */
  verdict: "correct" | "wrong" | "outage";
  /** The final answer as the grader read it, if it reads one and found one. */
  extracted?: string;
  /** The reply states no answer in a form that the grader reads. Reports count these apart from wrong answers. */
  unanswered?: true;
  /** Why, in words, where the verdict alone does not show it. */
  detail?: string;
}

/** Rejects only when `signal` is aborted. */
export type Grader = (task: EvalTask, reply: string, signal?: AbortSignal) => Promise<Grade>;

export interface GraderOptions {
  /** Sends a prompt to the judge model. */
  ask?: (prompt: string, signal: AbortSignal) => Promise<string>;
  /** The program and arguments of the `command` grader. */
  command?: readonly string[];
  /** Runs generated code with the user's own rights, outside the sandbox. */
  unsandboxed?: boolean;
  /** The Python that runs generated code, such as a virtual environment's. */
  python?: string;
  /** For one program: 10 for generated code (120 with `python`), 6 for each of its test cases and 60 for a command, unless set. */
  timeoutSeconds?: number;
  /** @internal */
  env?: Environment;
  /** Variables that the command must not inherit, besides the providers' usual ones. @internal */
  keyVariables?: readonly string[];
  /** Grades a patch to a task's project. @internal */
  gradePatch?: Grader;
}

export const NO_ANSWER: Grade = {
  verdict: "wrong",
  unanswered: true,
  detail: "The reply states no final answer.",
};
