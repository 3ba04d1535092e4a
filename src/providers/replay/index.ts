import { z } from "zod";
import { ConductorError } from "../../errors.ts";
import { isCandidate, isFailedCheck } from "../../domain/candidate.ts";
import { suggest } from "../../text/suggest.ts";
import type { Completion } from "../../model/model.ts";
import { ModelError } from "../../model/model-error.ts";
import { flatPricing } from "../../model/pricing.ts";
import { commonSettings, defineProvider } from "../../model/provider.ts";
import { listedPrice } from "./listed-price.ts";
import { openRecording, questionKey, type RecordedReply } from "./recording.ts";

/** Serves the recorded replies of a real model. It looks the task up, so it cannot follow a subtask. */
export const replay = defineProvider({
  settings: z.strictObject({
    ...commonSettings,
    provider: z.literal("replay"),
    model: z.string().min(1).describe("The model's name in the files."),
    files: z.array(z.string().min(1)).min(1).describe("Recorded replies as JSON Lines, gzipped or not."),
  }),

  async create({ name, model, files, price: configuredPrice }, context) {
    const paths = files.map((file) => context.resolvePath(file));
    const recordings = await Promise.all(paths.map(openRecording));
    const tables = recordings.flatMap((recording) => recording.get(model) ?? []);
    if (tables.length === 0) {
      const known = new Set(recordings.flatMap((recording) => [...recording.keys()]));
      throw new ConductorError(
        "invalid_config",
        `Worker "${name}": its files hold no reply by "${model}". ${suggest(model, [...known])}`,
      );
    }
    const price = configuredPrice ?? (await listedPrice(model, paths));
    const replies = tables.flatMap((table) => [...table.values()]);
    const longest = replies.flatMap(samplesOf).reduce((most, reply) => Math.max(most, reply.outputTokens), 1);
    // A price in the config wins over what the recording cost.
    const costs = configuredPrice ? [] : replies.flatMap(({ cost }) => cost ?? []);
    const meanCost = costs.length > 0 ? costs.reduce((sum, cost) => sum + cost) / costs.length : undefined;
    const replyTo = (task: string): RecordedReply | undefined => {
      const key = questionKey(task);
      return tables.find((table) => table.has(key))?.get(key);
    };

    return {
      traits: {
        replayed: true,
        concurrency: 1024,
        maxOutputTokens: longest,
        pricing: price && flatPricing(price),
        // A recorded cost may include more than the recorded tokens show.
        uncapped: meanCost !== undefined,
      },
      recorded(task) {
        const reply = replyTo(task);
        // With no reply it is still asked once, so that the gap in the recording shows.
        return { samples: 1 + (reply?.more?.length ?? 0), repair: reply?.repair !== undefined };
      },
      async complete(call) {
        call.signal.throwIfAborted();
        const reply = replyTo(call.task);
        if (!reply)
          throw new ModelError("rejected", `No reply by ${model} to this task is recorded.`, { free: true });
        const { visible = [], sample = 0 } = call.request ?? {};
        const seesOwnFailure =
          visible.some((seen) => isCandidate(seen) && seen.reply.text === reply.text) &&
          visible.some(isFailedCheck);
        const samples = [reply, ...(reply.more ?? [])];
        const chosen = (seesOwnFailure && reply.repair) || samples[sample % samples.length] || reply;
        // Where neither a cost nor tokens are recorded, the model's mean stands in.
        const usd =
          meanCost === undefined
            ? undefined
            : (chosen.cost ?? (chosen.outputTokens > 0 ? undefined : meanCost));
        const completion = withinCap(chosen, usd, call.maxOutputTokens);
        call.onText(completion.text);
        return completion;
      },
    };
  },
});

function samplesOf(reply: RecordedReply): RecordedReply[] {
  return [reply, ...(reply.more ?? []), ...(reply.repair ? [reply.repair] : [])];
}

/** A cap below the recorded length cuts the reply, as it would have cut the model's. */
function withinCap(
  { text, inputTokens, outputTokens }: RecordedReply,
  usd: number | undefined,
  cap: number,
): Completion {
  if (outputTokens <= cap)
    return { text, finish: "stop", usage: { inputTokens, outputTokens, ...(usd !== undefined && { usd }) } };
  const characters = Array.from(text);
  const kept = characters.slice(0, Math.floor((characters.length * cap) / outputTokens)).join("");
  return { text: kept, finish: "length", usage: { inputTokens, outputTokens: cap } };
}
