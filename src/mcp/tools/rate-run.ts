import { z } from "zod";
import { defineTool, runId } from "../tool.ts";

export const rateRun = defineTool({
  name: "rate_run",
  description:
    "Records whether a run's answer held up, so that later plans pick better workers. Call it only once you know. Free.",
  input: z.strictObject({ id: runId, correct: z.boolean() }),
  output: z.object({
    id: z.string(),
    correct: z.boolean(),
    workers: z.array(z.string()).describe("Those whose record it went on."),
  }),
  annotations: { destructiveHint: false, idempotentHint: true, openWorldHint: false },
  answer: ({ id: idOrStart, correct }, { service }) =>
    service.withEngine(
      async (engine) => {
        const { id } = engine.runs.record(idOrStart).result;
        const workers = await engine.rate(id, correct);
        const text = `Run ${id} is recorded as ${correct ? "correct" : "wrong"}${workers.length > 0 ? `, for ${workers.join(", ")}` : ""}.`;
        return { content: [{ type: "text", text }], structuredContent: { id, correct, workers } };
      },
      { asksModels: false },
    ),
});
