import type { Usage } from "../../events/result.ts";
import type { ToolCall } from "../../domain/task.ts";
import { errorObject } from "../errors.ts";
import { idOf, type SegmentId } from "./ids.ts";
import { type ApiReply, type ReplyFormat, unixTime } from "./reply.ts";

export function chatFormat({ model, streamsUsage }: { model: string; streamsUsage: boolean }): ReplyFormat {
  const created = unixTime();
  const head = (id: SegmentId, object: string): object => ({
    id: idOf("chatcmpl", id),
    object,
    created,
    model,
  });
  return {
    whole(id, reply) {
      const { text, calls, usage, conductor } = reply;
      const message = {
        role: "assistant",
        content: text || (calls.length > 0 ? null : ""),
        refusal: null,
        tool_calls: calls.length > 0 ? calls.map(toolCall) : undefined,
      };
      return {
        ...head(id, "chat.completion"),
        choices: [{ index: 0, message, logprobs: null, finish_reason: finishReason(reply) }],
        usage: chatUsage(usage),
        conductor,
      };
    },

    stream(id, events) {
      const chunk = head(id, "chat.completion.chunk");
      const send = (delta: object, finish: string | null = null, extra?: object): void =>
        events.send({
          ...chunk,
          choices: [{ index: 0, delta, logprobs: null, finish_reason: finish }],
          ...extra,
        });
      send({ role: "assistant", content: "" });
      return {
        text: (content) => send({ content }),
        keepAlive: () => events.comment("running"),
        end(reply) {
          const { calls, usage, conductor, error } = reply;
          if (error) return events.send({ error: errorObject(error), conductor });
          for (const [index, call] of calls.entries()) send({ tool_calls: [{ index, ...toolCall(call) }] });
          send({}, finishReason(reply), { conductor });
          if (streamsUsage) events.send({ ...chunk, choices: [], usage: chatUsage(usage) });
          events.send("[DONE]");
        },
      };
    },
  };
}

function finishReason({ calls, isPartial }: ApiReply): string {
  if (calls.length > 0) return "tool_calls";
  return isPartial ? "length" : "stop";
}

function toolCall({ id, name, arguments: json }: ToolCall): object {
  return { id, type: "function", function: { name, arguments: json } };
}

function chatUsage(usage: Usage): object {
  return {
    prompt_tokens: usage.inputTokens,
    completion_tokens: usage.outputTokens,
    total_tokens: usage.inputTokens + usage.outputTokens,
    prompt_tokens_details: { cached_tokens: usage.cachedInputTokens },
    completion_tokens_details: { reasoning_tokens: usage.reasoningTokens },
    cost: usage.usd,
  };
}
