import { z } from "zod";
import { usageOutput } from "../run-report.ts";
import { deadlineOf, defineTool, taskFields, waitSeconds } from "../tool.ts";

/** A number or a word, said without the union of types that some clients refuse. */
const access = z
  .unknown()
  .meta({ minimum: 0, pattern: "^all$" })
  .describe('An earlier step\'s position, from 0, or "all".');

const planOutput = z.object({
  model_id: z.array(z.int()),
  subtasks: z.array(z.string()),
  access_list: z.array(z.array(access)),
  files: z.array(z.array(z.string())),
  start_from: z.array(
    z
      .unknown()
      .meta({ items: { type: "integer" } })
      .describe("Positions of earlier steps, or null."),
  ),
  options: z.array(z.looseObject({ candidate: z.boolean().optional(), after: z.array(z.int()).optional() })),
  workers: z.array(z.string()).describe("Names by id."),
  reasoning: z.string(),
  worstCaseUsd: z.number(),
  budgetUsd: z.number(),
  recipients: z.array(
    z.object({
      worker: z.string(),
      provider: z.string(),
      host: z.string().optional(),
      role: z.enum(["planner", "step", "reserve"]),
      files: z.array(z.string()),
      images: z.array(z.string()),
      project: z.enum(["outline", "files"]).optional(),
      checkOutput: z.boolean().optional(),
      leftOut: z.int().optional().describe("How many more it would get than these lists show."),
    }),
  ),
  warnings: z.array(z.string()),
  usage: usageOutput,
  next: z.string().describe("What to do now."),
});

export const plan = defineTool({
  name: "plan",
  description:
    "Previews solve for the price of one planner call: the steps, their worst-case cost, and which provider would get which files. Runs no step.",
  input: z.strictObject({ ...taskFields, waitSeconds }),
  output: planOutput.partial().extend({ status: z.enum(["running", "done"]) }),
  annotations: { destructiveHint: false, openWorldHint: true },
  async answer({ task, waitSeconds: seconds, ...options }, call) {
    const [{ callerOf, clientRoots }, { awaitPlan }, { planReport }, { Progress }] = await Promise.all([
      import("../roots.ts"),
      import("../pending-plans.ts"),
      import("../plan-report.ts"),
      import("../progress.ts"),
    ]);
    const roots = await clientRoots(options, call);
    if (!Array.isArray(roots)) return roots;
    return call.service.withEngine(async (engine) => {
      const prepared = await engine.prepare({ text: task }, options, await callerOf(engine, roots, call));
      const progress = new Progress(call.request, engine.setupListeners);
      const preview = await awaitPlan(prepared, deadlineOf(call, seconds), call).finally(() =>
        progress.end(),
      );
      return planReport(preview, progress.setupNote);
    });
  },
});
