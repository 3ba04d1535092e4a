import type { VNode } from "preact";
import type { CheckResult } from "../../src/domain/reply.ts";
import { checkLabel } from "../../src/events/patch-notes.ts";
import { stepsOf } from "../../src/events/result.ts";
import { Fold } from "../parts/fold.tsx";
import { Icon } from "../parts/icon.tsx";
import { formatScore } from "../parts/score.tsx";
import { Terminal } from "../parts/terminal.tsx";
import type { ViewProps } from "../run/item-button.tsx";
import { Section } from "./sections.tsx";

/** Every reply that the run's check scored, in the order of the plans. */
export function Candidates({ trace, browsing }: ViewProps): VNode | null {
  const { rounds, status } = trace.record.result;
  const candidates = [...stepsOf(rounds)].flatMap(({ path, worker, check, evidence }) =>
    check || evidence
      ? [{ path, worker, label: checkLabel(check, evidence), passed: false, score: 0, ...check }]
      : [],
  );
  const { baseline } = trace;
  if (candidates.length === 0) return null;
  return (
    <Section title="Candidates">
      <ol class="candidates">
        {candidates.map(({ path, worker, passed, score, label }) => (
          <li key={path}>
            <button type="button" class={passed ? "passed" : ""} onClick={() => browsing.select(path)}>
              <span class="candidate-name">
                <b>{worker}</b> <span class="path">{path}</span>
              </span>
              <span class="gauge-track" aria-hidden="true">
                <i style={{ width: `${score * 100}%` }} />
              </span>
              <span>{formatScore(score)}</span>
              <span class="verdict">
                {label}
                {trace.isAnswer(path) && (
                  <b>
                    <Icon name="star" /> {passed && status !== "running" ? "won" : "best"}
                  </b>
                )}
              </span>
            </button>
          </li>
        ))}
      </ol>
      {baseline && (
        <Fold summary={`The unchanged project ${baseline.passed ? "passed" : "failed"} the check`}>
          {() => <CheckOutput check={baseline} />}
        </Fold>
      )}
    </Section>
  );
}

/** What the check said of one reply. */
export function CheckOutput({ check: { passed, score, output, evidence } }: { check: CheckResult }): VNode {
  const title = `Check ${passed ? "passed" : "failed"}${score === undefined ? "" : `, score ${formatScore(score)}`}`;
  return (
    <Section title={title} text={output}>
      <Terminal command={evidence?.command} output={output || "[No output.]"} hasFailed={!passed} />
    </Section>
  );
}
