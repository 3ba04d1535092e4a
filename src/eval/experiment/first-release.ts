// All that is known of how the first release logged a job, so that nothing which it paid for is bought again.
import type { EvalTask } from "../tasks/task.ts";
import type { Arm } from "./arms.ts";
import { type Design, identitiesOf } from "./design.ts";
import { digest } from "./digest.ts";
import { type JobLog, trialKey } from "./job-log.ts";
import { type Batch, gradingKey, TrialKeys, TrialSet, trialsOf } from "./trial-keys.ts";

/** Equals no grading key, so the answer is graded again. */
const OLD_RULES = "the first release";

const PROMPTS = {
  judge: "581905abf5cf295899a877cd2ce0074e75390d813985f5ae2bb14ca0127ca11d",
  planner: "e7bbd240e39d5b35087f736dbed55b85e484529c5d1de75d507c5213be10b8ad",
  "planner-short": "c9b62df918ee52bcab7ac1d9ad85e82fbd0438c378e13d75791fd33df824437e",
  worker: "9f84de5d51d47f1d763e09f71e4e0d972d011ae478ba70ec68377c2c9d6d16c6",
};

/**
 * Copies what the first release logged of a batch to today's keys, unless that has been done. It goes batch by batch
 * because the old keys are hashes: they can only be made again from the arms, and some arms follow from earlier results.
 */
export async function convertFirstRelease(log: JobLog, design: Design, batch: Batch): Promise<void> {
  if (!log.isContinued) return;
  const { tasks, repeats } = batch;
  const oldKeys = new Map(batch.arms.map((arm) => [arm, armKey(design, arm, tasks)]));
  const arms = new Map([...oldKeys].flatMap(([arm, key]) => (log.hasArm(key) ? [[key, arm]] : [])));
  if (arms.size === 0) return;
  const taskKeys = tasks.map((task) => digest(taskOf(task)));
  const indexes = new Map(taskKeys.map((key, index) => [key, index]));

  const keys = new TrialKeys(batch, design.conditions);
  const converted = new TrialSet(batch);
  for await (const line of log.finished()) {
    const id = keys.find(line);
    if (id) converted.add(id);
  }

  for await (const { outcome, repeat, ...old } of log.finished()) {
    const [arm, index] = [arms.get(old.arm), indexes.get(old.task)];
    if (!arm || index === undefined || repeat >= repeats || !converted.add({ arm, index, repeat })) continue;
    const task = tasks[index] as EvalTask;
    // The old keys name the judge, so its rulings still hold.
    const gradedBy = task.grader === "judge" ? gradingKey(design.conditions, task) : OLD_RULES;
    log.finish(keys.of({ arm, index, repeat }), { ...outcome, gradedBy, isInherited: true });
  }

  for (const id of trialsOf(batch)) {
    const old = { arm: oldKeys.get(id.arm) ?? "", task: taskKeys[id.index] ?? "", repeat: id.repeat };
    if (!converted.has(id)) log.copyCalls(trialKey(old), trialKey(keys.of(id)));
  }
}

/** The name of a job's folder when it was given none. */
export function firstFolderName(design: Design): string {
  const { benchmarks, train, methods, models, pools, seed, planners, depths, rounds, repeats, limits } =
    design;
  const tasks = benchmarks.flatMap((benchmark) => benchmark.tasks.map(taskOf));
  const settings = { methods, models, pools, seed, planners, depths, rounds, repeats, limits };
  return digest({ tasks, train: train?.map(taskOf), ...settings, conditions: conditionsOf(design) });
}

/** An arm that the first release did not have gets a key that no log holds. */
function armKey(design: Design, arm: Arm, tasks: readonly EvalTask[]): string {
  const key = digest([conditionsOf(design), identitiesOf(design, arm.models), setupOf(design, arm, tasks)]);
  return arm.isTraining ? digest(["train", key]) : key;
}

/** The order of the fields counts, since they are hashed as JSON. */
function setupOf(design: Design, arm: Arm, tasks: readonly EvalTask[]): unknown {
  const { label, models } = arm;
  const [task] = tasks;
  if (!task) return undefined;
  if (label.method === "router") return ["router", design.limits, tasks.map((each) => arm.variant?.(each))];
  const { workers, limits, planner, scores, strategy: today } = arm.trial(task);
  // It always reflected once and had two layers, so it named neither.
  const strategy = {
    ...today,
    ...(label.reflections === 1 && { reflections: undefined }),
    ...(label.layers === 2 && { layers: undefined }),
  };
  if (label.worker !== undefined) return { workers, strategy, limits };
  const plannerHash =
    label.method === "conductor" ? design.planners.find(({ name }) => name === planner)?.sha256 : undefined;
  const trained = models.map((model) => design.train && scores?.[model]);
  return [{ limits, workers, strategy, planner }, plannerHash, trained];
}

function conditionsOf({ conditions: { judge, graderCommand, sandbox } }: Design): object {
  return { release: "0.1.0", prompts: PROMPTS, judge, graderCommand, sandbox };
}

function taskOf({ id, question, answer, grader, domain, tests }: EvalTask): object {
  return { id, question, answer, grader, domain, tests };
}
