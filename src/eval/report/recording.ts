import type { RecordedLine } from "../../providers/replay/recording.ts";
import { fenced } from "../../text/fenced.ts";
import type { DesignedModel } from "../experiment/design.ts";
import { type EvalTask, taskLine } from "../tasks/task.ts";
import type { TaskRun } from "./run-rows.ts";

/** The single workers' first replies as a replay file, under the workers' names. It is a task file too. */
export async function* replayLines(runs: AsyncIterable<TaskRun>): AsyncGenerator<string> {
  const replies = new Map<EvalTask, RecordedLine["replies"]>();
  for await (const { arm, task, repeat, outcome } of runs) {
    const { answer, patch, verdict, extracted, usage } = outcome;
    // A recorded worker has no tools, so its reply must hold the change.
    const text = patch === undefined ? answer : fenced(patch, "diff");
    const { method, worker } = arm.label;
    if (method !== "single" || !worker || repeat > 0 || text === null || verdict === "outage") continue;
    const { inputTokens, outputTokens } = usage;
    const reply = { text, inputTokens, outputTokens, correct: verdict === "correct", extracted };
    replies.set(task, { ...replies.get(task), [worker]: reply });
  }
  for (const [task, ofTask] of replies)
    yield `${JSON.stringify({ version: 1, ...(await taskLine(task)), replies: ofTask })}\n`;
}

/** A config whose workers replay `files`, at the prices that the live ones had. */
export function replayConfig(models: readonly DesignedModel[], files: readonly string[]): object {
  const workers = models.map(({ name, price }) => ({
    name,
    provider: "replay",
    model: name,
    files,
    price: price ?? undefined,
  }));
  return { workers };
}
