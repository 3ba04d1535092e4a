import { createHash } from "node:crypto";
import { answerKey } from "../../../answers/answer-key.ts";
import { patchKey } from "../../../answers/patch-key.ts";
import { kindOf, type TaskKind } from "../../../answers/task-kind.ts";
import { cutMiddle } from "../../../text/shorten.ts";
import { optionCues } from "./option-cues.ts";
import { clamp } from "../../../math/vectors.ts";

/** With the constant 1 that `scaled` puts first. */
export const TASK_FEATURES = 7;
export const REPLY_CUES = 5;

/** Enough to tell what a text is like, however long it is. */
const LENGTH_READ = 8000;

export interface Scale {
  mean: number;
  deviation: number;
}

/** What is read from a task. No word of it is kept, so a policy gives away nothing of its training tasks. */
export interface TaskReading {
  kind: TaskKind["kind"];
  traits: readonly number[];
  /**
   * From -0.5 to 0.5, by a hash of the text. It tips close decisions, so that among tasks that look alike a cost
   * target can be met by spending more on some, and not only on all or none.
   */
  noise: number;
}

export function readTask(task: string): TaskReading {
  const hash = createHash("sha256").update(task.trim()).digest();
  const wanted = kindOf(task);
  return { kind: wanted.kind, traits: traitsOf(task, wanted), noise: hash.readInt32BE() / 2 ** 32 };
}

function traitsOf(task: string, wanted: TaskKind): number[] {
  const text = cutMiddle(task, LENGTH_READ);
  const count = (pattern: RegExp): number => text.match(pattern)?.length ?? 0;
  const density = (pattern: RegExp): number => Math.sqrt(count(pattern) / (text.length + 1));
  return [
    Number(wanted.kind === "output"),
    wanted.kind === "choice" ? wanted.options.size : 0,
    Math.log(text.length + 1),
    density(/\d/g),
    density(/[\\^=+*/_{}]/g),
    // Options that are numbers mark a calculation.
    Math.min(1, count(/^\(?[A-J][.)] [^\w\n]{0,8}\d/gm) / 4),
  ];
}

/** A trait that never varied in training has no learned meaning, so it reads as average. */
export function scaled(traits: readonly number[], scales: readonly Scale[]): number[] {
  const standard = scales.map(({ mean, deviation }, index) =>
    deviation > 1e-9 ? clamp(((traits[index] ?? mean) - mean) / deviation, -3, 3) : 0,
  );
  return [1, ...standard];
}

/** What is read from a reply. */
export interface Reading {
  /** Replies that agree have equal keys. */
  key: string | undefined;
  logLength: number;
  /** The cues other than length, each 0 or 1. */
  signs: number[];
  /** Of the answer itself, and so alike in replies that agree. Empty unless it is one of the task's options. */
  optionCues: readonly number[];
}

const SECOND_THOUGHTS =
  /closest|none of the|not (?:among|listed|one of)|does(?:n't| not) match|mistake|re-?(?:evaluat|check|calculat)|discrepanc/i;
const HEDGES = /however|likely|assum|seems|might|without more|approximately/i;

export function readReply(task: string, reply: string, patch?: string): Reading {
  const key = patch ? patchKey(patch) : answerKey(task, reply);
  const text = cutMiddle(reply, LENGTH_READ);
  const wanted = kindOf(task);
  const { kind } = wanted;
  return {
    key,
    logLength: Math.log(20 + reply.length),
    signs: [
      SECOND_THOUGHTS.test(text),
      HEDGES.test(text),
      kind === "quantity" && !/^-?\d+$/.test(key ?? ""),
      kind === "output" && key !== undefined && task.includes(key),
    ].map(Number),
    optionCues: kind === "choice" ? optionCues(task, wanted.options, key ?? "") : [],
  };
}
