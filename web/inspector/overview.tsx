import type { VNode } from "preact";
import { sandboxLine } from "../../src/events/patch-notes.ts";
import { DROPPED_CHECK } from "../../src/events/result.ts";
import { countOf } from "../../src/text/format.ts";
import { FollowUp } from "../actions/follow-up.tsx";
import { Rating } from "../actions/rating.tsx";
import { Rerun } from "../actions/rerun.tsx";
import { Findings } from "../findings/findings.tsx";
import { Fold } from "../parts/fold.tsx";
import { Icon } from "../parts/icon.tsx";
import { Patch, PatchSummary } from "../patch/patch.tsx";
import type { ViewProps } from "../run/item-button.tsx";
import { outcomeOf } from "../run/outcome.ts";
import type { Source } from "../sources/source.ts";
import { Candidates } from "./candidates.tsx";
import { Evidence } from "./evidence.tsx";
import { ToolCalls } from "./requests.tsx";
import { Problems, Reply, Section } from "./sections.tsx";

const MOST_OPEN_WARNINGS = 2;

/** What came of the run, and what can be done with it. `isWide`: it has the whole page, and so room for code. */
export function Overview({
  source: { actions, save },
  refresh,
  isWide,
  ...view
}: ViewProps & { source: Source; refresh: () => void; isWide: boolean }): VNode {
  const { trace } = view;
  const { record, hasEnded } = trace;
  const { status, answer, answerFrom = "", patch, findings, toolCalls, rounds } = record.result;
  const warnings = record.warningsByWeight.filter((warning) => warning !== DROPPED_CHECK);
  const sandbox = sandboxLine(record.result);
  const outcome = outcomeOf(trace);
  const last = rounds.at(-1)?.steps.at(-1);
  const writing = last?.reply === null ? trace.item(last.path)?.detail : undefined;
  const shown = writing?.draft || answer;
  const cut = hasEnded && status !== "done" ? writing?.cut : undefined;
  const reply = shown !== null && (
    <Reply
      title={status === "done" ? "Answer" : "Answer so far"}
      text={shown}
      foldsDiffs={patch !== undefined && shown === answer}
    />
  );
  const listed = (): VNode => <Problems warnings={warnings} />;
  const foldsWarnings = warnings.length > (outcome ? 0 : MOST_OPEN_WARNINGS);
  const warned = (
    <>
      {!foldsWarnings && listed()}
      {foldsWarnings && (
        <Fold
          summary={
            <>
              <span class="grow">{countOf(warnings.length, "warning")}</span>
              <Icon name="warning" />
            </>
          }
        >
          {listed}
        </Fold>
      )}
    </>
  );
  const respond = actions && hasEnded && answer !== null && (
    <>
      <Rating key={answerFrom} trace={trace} actions={actions} />
      <FollowUp record={record} actions={actions} />
    </>
  );
  // Below a diff they would be out of reach.
  const respondsFirst = isWide && patch !== undefined;
  return (
    <>
      {record.spec.droppedCheck && <Problems warnings={[DROPPED_CHECK]} />}
      {patch && (hasEnded || isWide) && <Evidence check={record.answer?.check} />}
      {outcome && (
        <section class={status === "failed" ? "callout outcome bad" : "callout outcome"} aria-label="Outcome">
          <p>
            <b>{outcome.what}</b> {outcome.advice}
          </p>
          {outcome.quote && <blockquote>{outcome.quote}</blockquote>}
          <Rerun record={record} outcome={outcome} actions={actions} refresh={refresh} />
        </section>
      )}
      {isWide && warned}
      {respondsFirst && respond && <div class="respond">{respond}</div>}
      {cut && <Reply title={`Unfinished reply of step ${last?.path}`} text={cut} isCut />}
      {shown === null && !hasEnded && (
        <Section title="Answer so far">
          <p class="quiet">None yet.</p>
        </Section>
      )}
      {isWide && findings?.length ? (
        <>
          <Findings record={record} />
          <Fold summary="The review as it was written">{() => reply}</Fold>
        </>
      ) : (
        reply
      )}
      <ToolCalls calls={toolCalls} />
      {isWide ? (
        <Patch trace={trace} step={answerFrom} save={save} />
      ) : (
        <PatchSummary step={answerFrom} {...view} />
      )}
      {sandbox && <p class="hint">{sandbox}</p>}
      <Candidates {...view} />
      {!isWide && warned}
      {!respondsFirst && respond}
    </>
  );
}
