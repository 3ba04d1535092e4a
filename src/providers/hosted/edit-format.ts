// Which models were trained on their vendor's own tool for editing files.
import type { EditFormat } from "../../domain/task.ts";
import { startsWithResponses } from "./vendors.ts";

/** Claude 3 knows only older versions of the tool. */
const KNOWS_TEXT_EDITOR = /claude-(?![23]|instant|v\d)/i;
/** From GPT-5.1 on, except for the models that are tuned for chat. */
const KNOWS_APPLY_PATCH = /^gpt-(?:5\.[1-9]|[6-9])(?!.*-chat)/i;

/** For a model on the Messages API: at Anthropic, Bedrock or Vertex. */
export function claudeEditFormat(model: string): EditFormat | undefined {
  return KNOWS_TEXT_EDITOR.test(model) ? "anthropic-text-editor" : undefined;
}

/** Only the Responses API has the tool. */
export function openAiEditFormat(settings: { model: string; api?: string }): EditFormat | undefined {
  return startsWithResponses(settings) && KNOWS_APPLY_PATCH.test(settings.model)
    ? "openai-apply-patch"
    : undefined;
}
