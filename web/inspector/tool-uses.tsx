import type { VNode } from "preact";
import type { ToolUse } from "../../src/events/result.ts";
import { countOf } from "../../src/text/format.ts";
import { oneLine } from "../../src/text/shorten.ts";
import { Fold } from "../parts/fold.tsx";
import { StatusIcon } from "../parts/status.tsx";
import { Terminal } from "../parts/terminal.tsx";
import { toolFailed } from "../run/trace.ts";
import { Section, Verbatim } from "./sections.tsx";

/** The calls that a worker made to its own tools, each with what came back. */
export function ToolUses({ uses = [], isRunning }: { uses?: ToolUse[]; isRunning: boolean }): VNode | null {
  if (uses.length === 0) return null;
  const unfinished = isRunning ? "running" : "cancelled";
  return (
    <Section title={countOf(uses.length, "tool call")}>
      {uses.map((use, index) => (
        <Use key={index} use={use} unfinished={unfinished} />
      ))}
    </Section>
  );
}

function Use({ use, unfinished }: { use: ToolUse; unfinished: "running" | "cancelled" }): VNode {
  const { name, arguments: given, result, isError } = use;
  const hasFailed = toolFailed(name, result ?? "", isError);
  const command = name === "shell" ? argumentOf(use, "command") : undefined;
  const summary = (
    <>
      <code class="grow tool-call">
        <b>{name}</b> <span>{command === undefined ? gistOf(given) : oneLine(command, 120)}</span>
      </code>
      {hasFailed && <span class="figures">failed</span>}
      <StatusIcon status={result === null ? unfinished : hasFailed ? "failed" : "done"} />
    </>
  );
  return (
    <Fold summary={summary} startsOpen={command !== undefined}>
      {() =>
        command !== undefined || name === "run_check" ? (
          <Terminal command={command} output={result} hasFailed={hasFailed} />
        ) : (
          <>
            <Verbatim title="Arguments" text={given} />
            {result !== null && <Verbatim title={isError ? "Error" : "Result"} text={result} />}
          </>
        )
      }
    </Fold>
  );
}

export function argumentOf(use: ToolUse, name: string): string | undefined {
  const value = parsed(use.arguments)?.[name];
  return typeof value === "string" ? value : undefined;
}

/** A model may have written something that is not JSON. */
function parsed(given: string): Record<string, unknown> | undefined {
  try {
    return Object(JSON.parse(given)) as Record<string, unknown>;
  } catch {
    return undefined;
  }
}

/** The arguments' values without their names. */
function gistOf(given: string): string {
  const values = Object.values(parsed(given) ?? [given]);
  return oneLine(
    values.map((each) => (typeof each === "string" ? each : JSON.stringify(each))).join(" "),
    120,
  );
}
