import type { VNode } from "preact";
import { sandboxLine } from "../../src/events/patch-notes.ts";
import { countOf } from "../../src/text/format.ts";
import { FollowUp } from "../actions/follow-up.tsx";
import { Rating } from "../actions/rating.tsx";
import { Rerun } from "../actions/rerun.tsx";
import { Markdown } from "../markdown/markdown.tsx";
import { ActionButton } from "../parts/action-button.tsx";
import { Fold } from "../parts/fold.tsx";
import { Icon } from "../parts/icon.tsx";
import type { ViewProps } from "../run/item-button.tsx";
import { outcomeOf } from "../run/outcome.ts";
import type { Source } from "../sources/source.ts";
import { Candidates } from "./candidates.tsx";
import { Evidence } from "./evidence.tsx";
import { Patch } from "./patch.tsx";
import { ToolCalls } from "./requests.tsx";
import { Problems, Reply, Section } from "./sections.tsx";

const MOST_OPEN_WARNINGS = 2;

/** What came of the run, and what can be done with it. */
export function Overview({
  source: { actions, save },
  refresh,
  ...view
}: ViewProps & { source: Source; refresh: () => void }): VNode {
  const { trace } = view;
  const { record } = trace;
  const { id, status, answer, answerFrom, patch, warnings, toolCalls, rounds } = record.result;
  const sandbox = sandboxLine(record.result);
  const outcome = outcomeOf(trace);
  const hasEnded = status !== "running" && status !== "waiting";
  const last = rounds.at(-1)?.steps.at(-1);
  const writing = last?.reply === null ? trace.item(last.path)?.detail : undefined;
  const shown = writing?.draft || answer;
  const cut = hasEnded && status !== "done" ? writing?.cut : undefined;
  const listed = (): VNode => <Problems warnings={warnings} />;
  const foldsWarnings = warnings.length > (outcome ? 0 : MOST_OPEN_WARNINGS);
  return (
    <>
      {patch && hasEnded && <Evidence check={record.answer?.check} />}
      {outcome && (
        <section class={status === "failed" ? "callout outcome bad" : "callout outcome"} aria-label="Outcome">
          <p>
            <b>{outcome.what}</b> {outcome.advice}
          </p>
          {outcome.quote && <blockquote>{outcome.quote}</blockquote>}
          <Rerun record={record} outcome={outcome} actions={actions} refresh={refresh} />
        </section>
      )}
      {cut && (
        <Section title={`Unfinished reply of step ${last?.path}`} text={cut}>
          <Reply text={cut} isCut />
        </Section>
      )}
      {(shown !== null || !hasEnded) && (
        <Section title={status === "done" ? "Answer" : "Answer so far"} text={shown ?? undefined}>
          {shown === null ? (
            <p class="quiet">None yet.</p>
          ) : (
            <Markdown text={shown} foldsDiffs={patch !== undefined && shown === answer} />
          )}
        </Section>
      )}
      <ToolCalls calls={toolCalls} />
      {patch && (
        <Patch
          runId={id}
          patch={patch}
          check={record.answer?.check}
          button={save && <ActionButton act={() => save(`run-${id}.patch`, patch)}>Download</ActionButton>}
        />
      )}
      {sandbox && <p class="hint">{sandbox}</p>}
      <Candidates {...view} />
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
      {actions && hasEnded && answer !== null && (
        <>
          <Rating key={answerFrom} id={id} step={answerFrom} actions={actions} />
          <FollowUp record={record} actions={actions} />
        </>
      )}
    </>
  );
}
