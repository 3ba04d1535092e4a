// What comes back from a model, with its leading reasoning and any key taken out.
import { messageOf } from "../errors.ts";
import type { ModelReply } from "../events/events.ts";
import type { Completion } from "../model/model.ts";
import { ModelError } from "../model/model-error.ts";
import type { Secrets } from "../text/secrets.ts";
import { oneLine } from "../text/shorten.ts";
import { withoutThinking } from "../text/thinking.ts";

export function safeReply(
  { text: raw, finish, refusal, toolCalls, providerState, snapshot }: Completion,
  secrets: Secrets,
): { reply: ModelReply; heldKey: boolean } {
  const answer = withoutThinking(raw, finish === "length");
  const reply: ModelReply = {
    text: secrets.hide(answer),
    finish,
    ...(refusal && { refusal: oneLine(secrets.hide(refusal), 500) }),
    ...(snapshot && { snapshot }),
    ...(answer !== raw && { raw: secrets.hide(raw) }),
    ...(finish === "tools" && secrets.hideIn({ toolCalls, providerState })),
  };
  return { reply, heldKey: reply.text !== answer };
}

/** A reply that was broken off may end in the start of a key. */
export function safePartialText(written: string, secrets: Secrets): string {
  const shown = withoutThinking(written);
  return secrets.hide(shown.slice(0, shown.length - secrets.undecidedTail(shown)));
}

export function safeError(error: unknown, otherwise: ModelError["fault"], secrets: Secrets): ModelError {
  const message = oneLine(secrets.hide(messageOf(error)), 500);
  return error instanceof ModelError
    ? new ModelError(error.fault, message, error.details)
    : new ModelError(otherwise, message);
}
