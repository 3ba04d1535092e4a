import { checkParts } from "../repository/task-check.ts";
import type { EvalTask } from "../tasks/task.ts";
import type { Arm } from "./arms.ts";
import type { Design } from "./design.ts";
import { digest } from "./digest.ts";
import type { LogKeys } from "./job-log.ts";
import { REVISIONS } from "./revisions.ts";

/** Names one trial: an arm, the index of a task, and which repeat it is. */
export interface TrialId {
  arm: Arm;
  index: number;
  repeat: number;
}

/** Each of some arms on each of some tasks, `repeats` times. */
export interface Batch {
  arms: readonly Arm[];
  tasks: readonly EvalTask[];
  repeats: number;
}

/** Task by task, so that a job that stops early has still compared its arms on the same tasks. */
export function* trialsOf({ arms, tasks, repeats }: Batch): Generator<TrialId> {
  for (let repeat = 0; repeat < repeats; repeat += 1) {
    for (const index of tasks.keys()) for (const arm of arms) yield { arm, index, repeat };
  }
}

/** Takes a byte for each trial of a batch. */
export class TrialSet {
  readonly #size: number;
  readonly #repeats: number;
  readonly #marks = new Map<string, Uint8Array>();

  constructor({ tasks, repeats }: Batch) {
    this.#size = tasks.length * repeats;
    this.#repeats = repeats;
  }

  has({ arm, index, repeat }: TrialId): boolean {
    return this.#marks.get(arm.key)?.[index * this.#repeats + repeat] === 1;
  }

  /** False if it was there already. */
  add(id: TrialId): boolean {
    if (this.has(id)) return false;
    const marks = this.#marks.get(id.arm.key) ?? new Uint8Array(this.#size);
    this.#marks.set(id.arm.key, marks);
    marks[id.index * this.#repeats + id.repeat] = 1;
    return true;
  }
}

/** Keys in the order of the tasks, and the way back. */
class KeyList {
  readonly keys: string[];
  #indexes: Map<string, number> | undefined;

  constructor(keys: string[]) {
    this.keys = keys;
  }

  indexOf(key: string): number | undefined {
    this.#indexes ??= new Map(this.keys.map((each, index) => [each, index]));
    return this.#indexes.get(key);
  }
}

/** Translates between a batch's trials and the keys under which a job's log holds them. */
export class TrialKeys {
  readonly #repeats: number;
  readonly #arms: Map<string, { arm: Arm; tasks: KeyList }>;

  constructor({ arms, tasks, repeats }: Batch, conditions: Design["conditions"]) {
    this.#repeats = repeats;
    const plain = new KeyList(tasks.map((task) => replyKey(conditions, task)));
    const listFor = (arm: Arm): KeyList => {
      const variants = tasks.map((task) => arm.variant?.(task));
      if (variants.every((variant) => variant === undefined)) return plain;
      return new KeyList(
        plain.keys.map((key, at) => (variants[at] === undefined ? key : digest([key, variants[at]]))),
      );
    };
    this.#arms = new Map(arms.map((arm) => [arm.key, { arm, tasks: listFor(arm) }]));
  }

  of({ arm, index, repeat }: TrialId): LogKeys {
    return { arm: arm.key, task: this.#arms.get(arm.key)?.tasks.keys[index] ?? "", repeat };
  }

  /** Undefined for a line of another experiment in the same folder. */
  find({ arm, task, repeat }: LogKeys): TrialId | undefined {
    const entry = this.#arms.get(arm);
    const index = entry?.tasks.indexOf(task);
    return entry && index !== undefined && repeat < this.#repeats
      ? { arm: entry.arm, index, repeat }
      : undefined;
  }
}

/** What a reply depends on. The id tells apart two tasks that ask the same. */
export function replyKey(
  { checks }: Pick<Design["conditions"], "checks">,
  { id, question, repository }: EvalTask,
): string {
  if (!repository) return digest([id, question]);
  // A clone may move.
  const { commit, folder, check, files } = repository;
  const named = checks?.[checkParts(check ?? "").rest];
  return digest([id, question, commit ?? folder, check, files, ...(named ? [named] : [])]);
}

/** What a verdict depends on, besides the reply. */
export function gradingKey(conditions: Design["conditions"], task: EvalTask): string {
  const { prompts, judge, graderCommand, python, sandbox } = conditions;
  const { grader, answer, tests, entryPoint, visibleTests, privateTests, verdicts } = task;
  // A judge is paid, so it rules again only when it or its prompt has changed.
  const rules = grader === "judge" ? [] : [REVISIONS.grading, graderCommand, python, sandbox];
  const gold = [answer, tests, entryPoint, visibleTests, privateTests, verdicts];
  return digest([grader, task.hiddenTests ?? gold, rules, judge && [judge, prompts.judge]]);
}
