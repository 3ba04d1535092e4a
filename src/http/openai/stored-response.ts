import type { Runs } from "../../runs/runs.ts";
import { noUsage } from "../../events/result.ts";
import type { Task } from "../../domain/task.ts";
import { oneLine } from "../../text/shorten.ts";
import { HttpError } from "../errors.ts";
import { AnswerText } from "./answer-text.ts";
import { parseId } from "./ids.ts";
import { unixTime } from "./reply.ts";
import { finish } from "./respond.ts";
import { inProgress, responsesFormat } from "./responses-reply.ts";
import { responseHead } from "./responses-request.ts";
import { readRun } from "./segments.ts";

/** A response again, from the journal. */
export function storedResponse(runs: Runs, responseId: string): object {
  const id = parseId("resp", responseId);
  const run = id && readRun(runs, id.run);
  const segment = id && run?.segments[id.segment];
  if (!id || !run || !segment) {
    throw new HttpError(
      404,
      "response_not_found",
      `There is no response "${oneLine(responseId, 60)}". Its run may have been deleted.`,
    );
  }
  const task = { ...run.spec.task, output: segment.output };
  // Runs of earlier releases, and those that another route began, kept none.
  const head = responseHead.safeParse(segment.head).data ?? {
    model: "conductor",
    createdAt: unixTime(Date.parse(run.startedAt)),
    previous: null,
    metadata: {},
    aliases: [],
  };
  if (!segment.end) return inProgress(id, head, echoOf(task));
  const usedBefore = run.segments[id.segment - 1]?.end?.usage ?? noUsage();
  const { reply } = finish(task, { id, usedBefore }, segment.end, new AnswerText([]));
  return responsesFormat(head, echoOf(task)).whole(id, reply);
}

function echoOf({ instructions, output: { json, tools = [], toolChoice = "auto" } = {} }: Task): object {
  return {
    instructions: instructions ?? null,
    tools: tools.map((tool) => ({ type: "function", ...tool })),
    tool_choice: typeof toolChoice === "string" ? toolChoice : { type: "function", ...toolChoice },
    text: {
      format: json ? { type: json.schema ? "json_schema" : "json_object", ...json } : { type: "text" },
    },
  };
}
