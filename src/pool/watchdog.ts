import type { Completion, Model, ModelCall } from "../model/model.ts";
import { ModelError } from "../model/model-error.ts";
import type { Clock } from "../recursion/clock.ts";
import { onAbort, untilAborted } from "../system/abort.ts";

/** No tokenizer comes near this, so a longer reply has ignored its cap. */
const MOST_CHARACTERS_PER_TOKEN = 128;
const LONGEST_UNCAPPED_REPLY = 16_000_000;

export interface TimeLimits {
  timeoutSeconds: number;
  stallSeconds: number;
}

/**
 * `model.complete`, ended if it takes too long, writes without end, or falls silent once its text has begun.
 * Thinking first is no stall.
 */
export async function completeWatched(
  model: Model,
  call: ModelCall,
  { timeoutSeconds, stallSeconds }: TimeLimits,
  clock: Clock,
): Promise<Completion> {
  const request = new AbortController();
  const { signal } = request;
  const failAfter = (since: () => number, seconds: number, what: string, setting: string): (() => void) => {
    const message = `${what} came in ${seconds} s. If the model needs longer, raise its ${setting}.`;
    return clock.when(
      () => since() + seconds * 1000,
      () => request.abort(new ModelError("outage", message)),
    );
  };
  const cap = call.maxOutputTokens;
  const longest = model.traits.uncapped ? LONGEST_UNCAPPED_REPLY : cap * MOST_CHARACTERS_PER_TOKEN;
  const tooLong = (): ModelError =>
    new ModelError(
      "rejected",
      `its reply passed ${longest} characters, so it ignores its cap of ${cap} tokens.`,
    );

  const start = clock.now();
  const watches = [
    onAbort(call.signal, () => request.abort(call.signal.reason)),
    failAfter(() => start, timeoutSeconds, "no whole reply", "timeoutSeconds"),
  ];
  let lastHeard = start;
  let length = 0;
  const onText = (delta: string): void => {
    if ((length += delta.length) > longest) request.abort(tooLong());
    if (signal.aborted) return;
    lastHeard = clock.now();
    if (!delta) return;
    if (length === delta.length)
      watches.push(failAfter(() => lastHeard, stallSeconds, "the reply stalled: nothing", "stallSeconds"));
    call.onText(delta);
  };
  try {
    const completion = await untilAborted(model.complete({ ...call, signal, onText }), signal);
    if (completion.text.length > longest && !model.traits.replayed) throw tooLong();
    return completion;
  } catch (error) {
    throw signal.reason ?? error;
  } finally {
    for (const end of watches) end();
  }
}
