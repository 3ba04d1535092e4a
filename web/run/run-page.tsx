import type { ComponentChildren, VNode } from "preact";
import { useEffect } from "preact/hooks";
import { oneLine } from "../../src/text/shorten.ts";
import { Graph } from "../graph/graph.tsx";
import { About } from "../inspector/about.tsx";
import { Inspector } from "../inspector/inspector.tsx";
import { Overview } from "../inspector/overview.tsx";
import { ActionButton } from "../parts/action-button.tsx";
import { Status } from "../parts/status.tsx";
import { Attempt } from "../patch/attempt.tsx";
import { Rivals } from "../patch/rivals.tsx";
import type { Source } from "../sources/source.ts";
import { Gauges } from "./gauges.tsx";
import { caveatOf } from "./outcome.ts";
import { Tabs } from "./tabs.tsx";
import { Timeline } from "./timeline.tsx";
import type { Trace } from "./trace.ts";
import { useBrowsing } from "./use-browsing.ts";
import { useKeptFocus } from "./use-kept-focus.ts";
import { useStacked } from "./use-stacked.ts";
import { type RunState, useRun } from "./use-run.ts";

const startTime = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
const exactTime = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

interface Props {
  id: string;
  source: Source;
  buttons?: ComponentChildren;
}

export function RunPage(props: Props): VNode {
  const { trace, ...state } = useRun(props.id, props.source);
  if (trace) return <LoadedRun {...props} {...state} trace={trace} />;
  return (
    <main class="notice" aria-live="polite">
      {state.problem ?? "Loading…"}
    </main>
  );
}

function LoadedRun(props: Props & RunState & { trace: Trace }): VNode {
  const { source, buttons, trace, now, problem, snapshotAt, refresh } = props;
  const { cancel } = source;
  const { result, spec, startedAt } = trace.record;
  const browsing = useBrowsing(trace);
  const isStacked = useStacked();
  const main = useKeptFocus(source.actions !== undefined);
  const title = oneLine(spec.task.text, 300);
  const view = { trace, browsing, now };
  const item = browsing.selected === undefined ? undefined : trace.item(browsing.selected);
  const isWide = browsing.view !== "steps";
  const patchOf = /^patch (.+)/.exec(browsing.view)?.[1];
  const overview = <Overview source={source} refresh={refresh} isWide={isWide} {...view} />;
  const about = <About trace={trace} canLink={source.actions !== undefined} />;
  useEffect(() => {
    document.title = `${oneLine(title, 60)} · Conductor`;
    return () => void (document.title = "Conductor");
  }, [title]);

  return (
    <main
      ref={main}
      class={`run${isWide ? " wide" : ""}${snapshotAt === undefined ? "" : " snapshot"}`}
      tabIndex={-1}
      onKeyDown={({ key }) => key === "Escape" && !isWide && item && browsing.select(undefined)}
    >
      <header class="run-header">
        <div class="run-title">
          <h1>{title}</h1>
          <p class="meta">
            <span role="status">
              <Status status={result.status} caveat={caveatOf(trace)} />
            </span>
            <span class="path">{result.id}</span>
            <time dateTime={startedAt}>{startTime.format(new Date(startedAt))}</time>
            <span>{spec.effort} effort</span>
          </p>
        </div>
        <div class="actions">
          {cancel && (result.status === "running" || result.status === "waiting") && (
            <ActionButton kind="danger" act={() => cancel(result.id).then(refresh)}>
              Cancel run
            </ActionButton>
          )}
          {buttons}
        </div>
        <Gauges trace={trace} now={now} />
        {snapshotAt !== undefined && (
          <p class="callout note">
            Snapshot of {exactTime.format(snapshotAt)}, when the run was still going.
          </p>
        )}
        {problem && (
          <p class="callout bad" role="alert">
            {problem}
          </p>
        )}
        <Tabs {...view} />
      </header>
      {isWide ? (
        <section key={browsing.view} class="inspector sheet" aria-label="Result" tabIndex={0}>
          {browsing.view === "rivals" ? (
            <Rivals trace={trace} save={source.save} />
          ) : patchOf ? (
            <Attempt trace={trace} step={patchOf} save={source.save} />
          ) : (
            overview
          )}
        </section>
      ) : (
        <>
          {isStacked && (
            <aside class="inspector" aria-label="Result" tabIndex={-1}>
              {overview}
            </aside>
          )}
          <Graph {...view} />
          <Timeline {...view} />
          {isStacked && <div class="about">{about}</div>}
          {!isStacked && !item && (
            <aside class="inspector" aria-label="Details" tabIndex={0}>
              {overview}
              {about}
            </aside>
          )}
          {item && <Inspector key={item.path} item={item} {...view} />}
        </>
      )}
    </main>
  );
}
