import type { VNode } from "preact";
import { parentPath } from "../../src/domain/path.ts";
import type { StepResult } from "../../src/events/result.ts";
import { countOf, formatSeconds } from "../../src/text/format.ts";
import { costOf } from "../parts/cost.ts";
import { IconButton } from "../parts/icon.tsx";
import { Status } from "../parts/status.tsx";
import { PatchSummary } from "../patch/patch.tsx";
import { secondsOf, tintOf, type ViewProps } from "../run/item-button.tsx";
import type { Detail, Item } from "../run/trace.ts";
import { CheckOutput } from "./candidates.tsx";
import { Evidence } from "./evidence.tsx";
import { Requests, tokenFacts } from "./requests.tsx";
import { Facts, Problems, Reply, Section, Typed } from "./sections.tsx";
import { ToolUses } from "./tool-uses.tsx";

const MOST_LINKS = 12;

/** One step, or the planning of one round. */
export function Inspector({ item, ...view }: ViewProps & { item: Item }): VNode {
  const { trace, browsing, now } = view;
  const { path, name, status, step, cost, detail } = item;
  const seconds = secondsOf(item, now);
  const facts = {
    Cost: costOf(cost),
    ...(seconds !== undefined && { Time: formatSeconds(seconds) }),
    ...(step && tokenFacts(trace.reportedTokens(step.usage, path))),
    ...(step?.plannedWorker && { "Planned for": step.plannedWorker }),
  };
  return (
    <aside class="inspector of-item" aria-label="Details" tabIndex={0}>
      <header class={`inspector-header ${tintOf(trace, item)}`}>
        <h2>
          {name} <span class="path">{path}</span>
        </h2>
        <Status status={status} />
        <IconButton
          icon="close"
          label="Back to the answer (Esc)"
          onClick={() => browsing.select(undefined)}
        />
      </header>
      <Facts facts={facts} />
      <Problems error={step?.error} warnings={detail.warnings} />
      {step ? <StepSections step={step} detail={detail} {...view} /> : <PlanSections item={item} {...view} />}
      <Requests calls={detail.calls} record={trace.record} />
    </aside>
  );
}

function StepSections({ step, detail, ...view }: ViewProps & { step: StepResult; detail: Detail }): VNode {
  const reply = step.reply ?? (detail.draft || detail.cut);
  const round = view.trace.item(parentPath(step.path))?.detail;
  const patch = view.trace.record.standings.candidate(step.path)?.reply.patch;
  const planned = round?.plan?.steps[Number(step.path.split(".").at(-1)) - 1];
  const seen = [
    ...(planned?.sees ?? []),
    ...step.access.map((position) => `${parentPath(step.path)}.${position + 1}`),
  ];
  return (
    <>
      {patch && view.trace.checkAt(step.path) && <Evidence check={view.trace.checkAt(step.path)} />}
      {step.ruling && (
        <Reply
          title={`Chose step ${step.ruling.winner} over ${step.ruling.loser}`}
          text={step.ruling.reason}
        />
      )}
      <Section title="Subtask">
        <Typed text={step.subtask} />
        <p class="links">
          {step.seesAll ? "Sees every earlier reply" : seen.length > 0 ? "Sees" : "Sees no other reply"}
          <StepLinks paths={seen} {...view} />
        </p>
        {planned?.files && (
          <p class="links">Gets {planned.files.join(", ") || "none of the attached files"}</p>
        )}
      </Section>
      <ToolUses uses={step.tools} isRunning={step.status === "running"} />
      {reply && (
        <Reply
          title={step.reply === null ? "Reply so far" : "Reply"}
          text={reply}
          isCut={step.reply === null && !detail.draft}
          foldsDiffs={patch !== undefined}
        />
      )}
      {step.check && !patch && <CheckOutput check={step.check} />}
      <PatchSummary step={step.path} {...view} />
    </>
  );
}

function PlanSections({ item: { path, name, detail }, ...view }: ViewProps & { item: Item }): VNode {
  const reasoning = detail.plan?.reasoning ?? (detail.draft || detail.cut);
  const steps = view.trace.stepsOf(path).map((step) => step.path);
  const outcome =
    steps.length > 0 ? "Planned" : name === "Review" ? "Accepted the answer" : "The answer so far stands";
  const links = detail.plan && (
    <p class="links">
      {outcome}
      <StepLinks paths={steps} {...view} />
    </p>
  );
  return reasoning ? (
    <Reply title="Reasoning" text={reasoning} isCut={!detail.plan && !detail.draft}>
      {links}
    </Reply>
  ) : (
    <Section title="Reasoning">
      <p class="quiet">{detail.plan ? "None was given." : "None yet."}</p>
      {links}
    </Section>
  );
}

function StepLinks({ paths, trace, browsing }: ViewProps & { paths: readonly string[] }): VNode {
  return (
    <>
      {paths.slice(0, MOST_LINKS).map((path) => (
        <button key={path} type="button" onClick={() => browsing.select(path)}>
          {trace.record.step(path)?.worker} <span class="path">{path}</span>
        </button>
      ))}
      {paths.length > MOST_LINKS && `and ${countOf(paths.length - MOST_LINKS, "other")}`}
    </>
  );
}
