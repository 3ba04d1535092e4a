import type { Finding } from "./finding.ts";
import type { BudgetLimit } from "./spec.ts";
import type { PatchEvidence } from "./patch-evidence.ts";

/** The step whose model call wrote a text, however often it was passed along since. */
export interface Origin {
  path: string;
  worker: string;
}

/** What a step gives back. A vote or a nested conductor passes another step's on whole. */
export interface StepReply {
  readonly text: string;
  readonly origin: Origin;
  /** Names the state in which it left the files. */
  readonly snapshot?: string;
  /** How those files differ from the project's, as a diff that `git apply` takes. */
  readonly patch?: string;
  /** Why the change that it meant to make is no patch, in words for a model. */
  readonly whyNoPatch?: string;
  /** It was cut off, lacks some of its input, or is what a nested conductor had when it could not finish. */
  readonly incomplete?: boolean;
  /** The attachments that neither its worker nor any step that it saw had whole. */
  readonly unread?: readonly string[];
  /** What a review found. `text` lists the same. */
  readonly findings?: readonly Finding[];
  /** The steps whose reviews `findings` lacks, wholly or in part. */
  readonly gaps?: readonly string[];
  /** How it was last chosen over a rival. */
  readonly ruling?: Ruling;
}

/** The choice between two rivals. */
export interface Ruling {
  /** The step that made it. */
  readonly at: string;
  /** The paths of the steps that wrote them. */
  readonly winner: string;
  readonly loser: string;
  /** `order`: the evidence left it open, and no judge gave a verdict. */
  readonly by: "evidence" | "judge" | "order";
  readonly reason: string;
  /** The paths of the rivals that the judge knew as A and as B. */
  readonly shownAs?: readonly string[];
  /** By a rival's path: how its patch fared under the tests that the other wrote. */
  readonly crossed?: Readonly<Record<string, Crossed>>;
}

export interface Crossed {
  failing: string[];
  /** The files of tests that did not compile or load, which most often says only that the two patches use other names. */
  unloaded: string[];
  output: string;
}

export type StepOutcome =
  /** `lacksInput`: the budget left out a step that it waited for. */
  | ({ status: "done"; reply: string; lacksInput?: boolean } & Omit<StepReply, "text">)
  | { status: "failed"; error: string; fault?: FaultName }
  | { status: "skipped"; limit: BudgetLimit };

/** Why a request or a worker failed: a provider's kind of fault, "out_of_tokens" or "refused". */
export type FaultName = string;

/** What a check said of one answer. */
export interface CheckResult {
  passed: boolean;
  /** From 0 to 1. Without it, a pass is 1 and a failure 0. */
  score?: number;
  /** What the planner and later workers are shown when it failed. */
  output: string;
  /** The answer's change was refused: it is no patch, or it changes what is protected. */
  refused?: boolean;
  /** The check never saw the answer's change, so its verdict says nothing of the worker. */
  untested?: boolean;
  /** From a check that ran in a copy of the project. */
  evidence?: PatchEvidence;
  /** The answer changed no file, so this is the result of the unchanged project. */
  unchanged?: boolean;
  /** Nothing broke, and what still fails does so just as before any change. */
  sameFailures?: boolean;
  /** All that fails are tests that the patch itself adds or changes. */
  onlyOwnTests?: boolean;
  /** Nobody asked for this check, so only the verdict `failed` counts against the answer. */
  optional?: boolean;
}
