import type { VNode } from "preact";
import type { RunSpec } from "../../src/domain/spec.ts";
import { coverageLine } from "../../src/events/outline.ts";
import type { LevelResult, Usage } from "../../src/events/result.ts";
import type { Task } from "../../src/domain/task.ts";
import { formatUsd } from "../../src/text/format.ts";
import { billedUsd } from "../parts/cost.ts";
import { Fold } from "../parts/fold.tsx";
import type { Trace } from "../run/trace.ts";
import { tokenFacts } from "./requests.tsx";
import { Facts, Section, Typed } from "./sections.tsx";

/** What was asked, what it cost, and under which settings. `canLink` says whether other runs can be opened. */
export function About({ trace, canLink }: { trace: Trace; canLink: boolean }): VNode {
  const { result, spec } = trace.record;
  const { continues } = spec;
  const coverage = coverageLine(trace.record);
  return (
    <>
      <Section title="Task" text={spec.task.text}>
        <Typed text={spec.task.text} />
        {continues && (
          <p class="links">
            Follows up run {canLink ? <a href={`#/runs/${continues}`}>{continues}</a> : continues}
          </p>
        )}
        <Context task={spec.task} />
      </Section>
      <Section title="Cost">
        <Facts facts={costFacts(trace.reportedTokens(result.usage))} />
        {Boolean(result.usage.reservedUsd) && (
          <p class="hint">
            A request that is cancelled or lost never reports its cost, so its worst case counts against the
            limit.
          </p>
        )}
        {result.levels && <Levels levels={result.levels} />}
        {coverage && <p class="hint">{`The ${coverage}.`}</p>}
      </Section>
      <Section title="Settings">
        <Facts facts={settingFacts(spec)} />
      </Section>
    </>
  );
}

function costFacts(usage: Usage): Record<string, string> {
  const { reservedUsd, savedUsd = 0 } = usage;
  return {
    Billed: formatUsd(billedUsd(usage)),
    ...(reservedUsd && { "Not reported": `up to ${formatUsd(reservedUsd)}` }),
    ...(savedUsd > 0 && { "Saved by caching": formatUsd(savedUsd) }),
    ...(savedUsd < 0 && { "Extra for caching": formatUsd(-savedUsd) }),
    ...tokenFacts(usage),
  };
}

function settingFacts({ workers, limits, task, check, strategy }: RunSpec): Record<string, string> {
  return {
    Pool: workers.join(", "),
    Limits: `depth ${limits.depth}, rounds ${limits.rounds}, steps ${limits.steps}`,
    ...(strategy && { Strategy: strategy }),
    ...(check && { Check: checkName(check) }),
    ...(task.project && { Project: task.project.root }),
  };
}

function checkName(check: NonNullable<RunSpec["check"]>): string {
  if ("name" in check) return check.name;
  if ("commandLine" in check) return check.commandLine;
  if ("inProcess" in check) return "a function";
  return check.usual ? `${check.usual} (the project's usual tests)` : "none: no usual tests were found";
}

function Levels({ levels }: { levels: readonly LevelResult[] }): VNode {
  return (
    <div class="table">
      <table aria-label="Cost by depth">
        <thead>
          <tr>
            <th>Depth</th>
            <th>Calls</th>
            <th>Cost</th>
            <th>Changed the answer</th>
          </tr>
        </thead>
        <tbody>
          {levels.map(({ depth, calls, usd, changedAnswer }) => (
            <tr key={depth}>
              <td>{depth}</td>
              <td>{calls}</td>
              <td>{formatUsd(usd)}</td>
              <td>{changedAnswer ? "yes" : "no"}</td>
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

function Context({ task: { instructions, history = [], files = [], images = [] } }: { task: Task }): VNode {
  const texts = {
    Instructions: instructions,
    "Earlier turns": history.map(({ role, text }) => `${role}: ${text}`).join("\n\n"),
    Attachments: [...files, ...images].map(({ path }) => path).join("\n"),
  };
  return (
    <>
      {Object.entries(texts).map(
        ([name, text]) =>
          text && (
            <Fold key={name} summary={name}>
              {() => <pre class="plain">{text}</pre>}
            </Fold>
          ),
      )}
    </>
  );
}
