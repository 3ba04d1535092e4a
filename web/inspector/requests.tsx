import type { VNode } from "preact";
import type { Charge } from "../../src/events/events.ts";
import { promptText } from "../../src/events/prompt-text.ts";
import type { RunRecord } from "../../src/events/run-record.ts";
import type { ToolCall } from "../../src/domain/task.ts";
import { formatSeconds } from "../../src/text/format.ts";
import { costOf } from "../parts/cost.ts";
import { Fold } from "../parts/fold.tsx";
import { StatusIcon } from "../parts/status.tsx";
import { type Call, costOfCalls, hasFailed } from "../run/trace.ts";
import { Facts, Problems, Section, Verbatim } from "./sections.tsx";

/** Each request of one step or plan, be it a retry or a turn with tools, with the exact prompt that it sent. */
export function Requests({ calls, record }: { calls: readonly Call[]; record: RunRecord }): VNode | null {
  if (calls.length === 0) return null;
  return (
    <Section title={calls.length === 1 ? "Prompt" : `Prompts of ${calls.length} requests`}>
      {calls.map((call, index) => (
        <Fold
          key={call.started.call}
          summary={<Summary call={call} position={calls.length > 1 ? index + 1 : undefined} />}
        >
          {() => <Request call={call} record={record} />}
        </Fold>
      ))}
    </Section>
  );
}

function Summary({ call, position }: { call: Call; position?: number }): VNode {
  const { started, ended, lostAt } = call;
  const unended = lostAt === undefined ? "running" : "interrupted";
  return (
    <>
      <span class="grow">
        {position ? `Request ${position}, to` : "Sent to"} <b>{started.worker}</b>
      </span>
      <span class="figures">
        {ended
          ? `${formatSeconds((ended.at - started.at) / 1000)} · ${costOf(costOfCalls([call]))}`
          : unended}
        {hasFailed(call) && " · failed"}
      </span>
      <StatusIcon status={ended ? (hasFailed(call) ? "failed" : "done") : unended} />
    </>
  );
}

function Request({
  call: { started, ended, toolResults },
  record,
}: {
  call: Call;
  record: RunRecord;
}): VNode {
  const { reply, error, estimated, charge = started.reserved } = ended ?? {};
  const written = reply?.raw ?? reply?.text ?? ended?.partialText;
  const isWorstCase = !ended || estimated;
  return (
    <>
      <Problems
        error={error}
        warnings={isWorstCase ? ["Its usage is not known, so these figures are its worst case."] : []}
      />
      <Facts facts={{ ...tokenFacts(charge), ...(reply && { "Ended by": reply.finish }) }} />
      {started.system && <Verbatim title="System prompt" text={started.system} />}
      <Verbatim title="User prompt" text={promptText(started.prompt, record)} />
      {written && <Verbatim title={reply ? "Raw reply" : "Unfinished reply"} text={written} />}
      <ToolCalls calls={reply?.toolCalls} />
      {toolResults?.map(({ id, text }, index) => (
        <Verbatim key={id} title={`Tool result ${index + 1}`} text={text} />
      ))}
    </>
  );
}

export function ToolCalls({ calls = [] }: { calls?: readonly ToolCall[] }): VNode | null {
  if (calls.length === 0) return null;
  return (
    <Verbatim title="Tool calls" text={calls.map((call) => `${call.name}(${call.arguments})`).join("\n")} />
  );
}

export function tokenFacts(charge: Charge): Record<string, string> {
  const withPart = (whole: number, part: number | undefined, name: string): string =>
    whole.toLocaleString("en-US") + (part ? ` (${part.toLocaleString("en-US")} ${name})` : "");
  return {
    "Tokens in": withPart(charge.inputTokens, charge.cachedInputTokens, "cached"),
    "Tokens out": withPart(charge.outputTokens, charge.reasoningTokens, "reasoning"),
  };
}
