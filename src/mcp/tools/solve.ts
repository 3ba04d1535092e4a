import { z } from "zod";
import type { TaskOptions } from "../../engine/request.ts";
import { runOutput, runReport } from "../run-report.ts";
import { deadlineOf, defineTool, taskFields, waitSeconds } from "../tool.ts";

export const solve = defineTool({
  name: "solve",
  description:
    "Has a team of language models solve, debate and verify a task. Costs money and can take minutes, so use it " +
    "for a stuck bug, a review or a second opinion, not for what you can do yourself. It edits nothing, but can " +
    'give a patch. If the status is "running", call get_run. A retry is not paid twice.',
  input: z.strictObject({
    ...taskFields,
    depth: z.int().min(0).optional().describe("Levels of nested teams."),
    rounds: z.int().min(1).optional().describe("Plans in all. 1 means no review."),
    maxUsd: z.number().min(0).optional().describe("Hard cost limit, in dollars."),
    // Listed as text, since some clients refuse a union. The same lists as an object are taken too.
    plan: z
      .unknown()
      .optional()
      .meta({ type: "string" })
      .describe(
        'Your own workflow, as JSON: {"model_id":[worker names],"subtasks":["…"],"access_list":[[],[0],["all"]]}. ' +
          "Access lists the earlier steps that a step sees. The last step answers. Keep a preview's options.",
      ),
    continue: z.string().optional().describe("The id of a run to follow up."),
    waitSeconds,
  }),
  output: runOutput,
  annotations: { destructiveHint: false, openWorldHint: true },
  showsRun: true,
  async answer({ task, maxUsd, plan, waitSeconds: seconds, ...options }, call) {
    const [{ callerOf, clientRoots }, { startOrJoin }, { awaitRun, noteDelivery }] = await Promise.all([
      import("../roots.ts"),
      import("../join-run.ts"),
      import("../await-run.ts"),
    ]);
    const roots = await clientRoots(options, call);
    if (!Array.isArray(roots)) return roots;
    return call.service.withEngine(async (engine) => {
      const prepared = await engine.prepare(
        { text: task },
        { ...options, usd: maxUsd, plan: plan as TaskOptions["plan"] },
        await callerOf(engine, roots, call),
      );
      const { id, isRepeat } = await startOrJoin(engine, prepared, call.service);
      const waitedFrom = performance.now();
      const { record, setupNote } = await awaitRun(engine, id, deadlineOf(call, seconds), call);
      noteDelivery(engine.runs, record, call, performance.now() - waitedFrom);
      return runReport(record, engine, call, { setupNote, isRepeat });
    });
  },
});
