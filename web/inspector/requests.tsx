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

/** Each request of one step or plan, be it a retry or a turn with tools, with what it sent that the one before had not. */
export function Requests({ calls, record }: { calls: readonly Call[]; record: RunRecord }): VNode | null {
  if (calls.length === 0) return null;
  return (
    <Section title={calls.length === 1 ? "Prompt" : `Prompts of ${calls.length} requests`}>
      {calls.map((call, index) => (
        <Fold
          key={call.started.call}
          summary={<Summary call={call} position={calls.length > 1 ? index + 1 : undefined} />}
        >
          {() => <Request call={call} before={calls[index - 1]} position={index + 1} record={record} />}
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

interface RequestProps {
  call: Call;
  before: Call | undefined;
  position: number;
  record: RunRecord;
}

function Request(props: RequestProps): VNode {
  const { started, ended } = props.call;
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
      <Sent {...props} />
      {written && <Verbatim title={reply ? "Raw reply" : "Unfinished reply"} text={written} />}
      <ToolCalls calls={reply?.toolCalls} />
    </>
  );
}

function Sent({ call: { started }, before, position, record }: RequestProps): VNode {
  const prompt = promptText(started.prompt, record);
  const last = before?.started.worker === started.worker ? before : undefined;
  const isSame =
    last?.started.system === started.system && promptText(last.started.prompt, record) === prompt;
  const results = last?.toolResults ?? [];
  return (
    <>
      {isSame ? (
        <p class="hint">
          {results.length > 0
            ? `It goes on from request ${position - 1}, and adds that one's reply and what its tools returned.`
            : `It has the same prompt as request ${position - 1}.`}
        </p>
      ) : (
        <>
          {started.system && <Verbatim title="System prompt" text={started.system} />}
          <Verbatim title="User prompt" text={prompt} />
        </>
      )}
      {results.map(({ name, text }, index) => (
        <Verbatim key={index} title={`Added: result ${index + 1}${name ? `, of ${name}` : ""}`} text={text} />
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
