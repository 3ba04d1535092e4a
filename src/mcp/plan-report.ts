import type { CallToolResult } from "@modelcontextprotocol/server";
import { type PlanPreview, previewText, type Recipient } from "../engine/preview.ts";
import { fewWarnings } from "./run-report.ts";

const MOST_FILES = 20;
const STILL_PLANNING = "The planner is still writing. Call plan again with the same arguments to collect it.";
const HOW_TO_RUN =
  "To run these steps, call solve with the same arguments, and these lists as its `plan`. Without them it plans anew.";

/** Without a preview, the planner has outlasted the wait. */
export function planReport(preview: PlanPreview | undefined, setupNote?: string): CallToolResult {
  if (!preview) {
    const next = setupNote ? `${setupNote} ${STILL_PLANNING}` : STILL_PLANNING;
    return { content: [{ type: "text", text: next }], structuredContent: { status: "running", next } };
  }
  const { model_id, subtasks, access_list, files, start_from, options } = preview;
  const warnings = fewWarnings(preview.warnings);
  const recipients = preview.recipients.map(withFewFiles);
  const lines = [
    previewText(preview, MOST_FILES),
    ...warnings.map((warning) => `Warning: ${warning}`),
    "",
    HOW_TO_RUN,
    JSON.stringify({ model_id, subtasks, access_list, files, start_from, options }),
  ];
  return {
    content: [{ type: "text", text: lines.join("\n") }],
    structuredContent: { status: "done", ...preview, recipients, warnings, next: HOW_TO_RUN },
  };
}

function withFewFiles(recipient: Recipient): Recipient & { leftOut?: number } {
  const files = recipient.files.slice(0, MOST_FILES);
  const images = recipient.images.slice(0, MOST_FILES);
  const leftOut = recipient.files.length + recipient.images.length - files.length - images.length;
  return { ...recipient, files, images, leftOut: leftOut || undefined };
}
