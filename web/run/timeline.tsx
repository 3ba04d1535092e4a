import type { VNode } from "preact";
import { formatSeconds } from "../../src/text/format.ts";
import { StatusIcon } from "../parts/status.tsx";
import { ItemButton, secondsOf, type ViewProps } from "./item-button.tsx";
import { hasFailed, type Item, type Work } from "./trace.ts";

const TICK_SECONDS = [0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 1800, 3600];
const MOST_TICKS = 6;

/** One row for each item on a shared clock. The pale bar is the step, the solid ones are its requests, and the outlined ones its checks. */
export function Timeline({ trace, browsing, now }: ViewProps): VNode {
  const length = Math.max(now, 1);
  const percent = (ms: number): string => `${(100 * ms) / length}%`;
  const span = (from: number, to = now): { left: string; width: string } => ({
    left: percent(from),
    width: percent(to - from),
  });
  const bar = ({ kind, name, from, to, passed }: Work): VNode => {
    const state =
      to === undefined ? "running" : passed === undefined ? "stopped" : passed ? "passed" : "failed";
    const title = `${name}: ${state}, ${formatSeconds(((to ?? now) - from) / 1000)}`;
    return (
      <i
        class={`bar ${name === "run_check" ? "check" : kind} ${state}`}
        style={span(from, to)}
        title={title}
      />
    );
  };
  const baseline = trace.baselineWork.at(-1);
  const row = (item: Item): VNode => {
    const { path, name, detail } = item;
    const seconds = secondsOf(item, now);
    return (
      <ItemButton key={path} kind="lane" trace={trace} browsing={browsing} item={item}>
        <span class="lane-name" style={{ paddingLeft: Math.floor((path.split(".").length - 1) / 2) * 12 }}>
          {name} <span class="path">{path}</span>
          {["failed", "rejected", "checking", "unchecked"].includes(item.status) && (
            <StatusIcon status={item.status} />
          )}
        </span>
        <span class="track">
          {detail.from !== undefined && <i class="bar" style={span(detail.from, detail.to)} />}
          {detail.calls.map((call) => (
            <i
              key={call.started.call}
              class={hasFailed(call) ? "bar request errored" : "bar request"}
              style={span(call.started.at, call.ended?.at ?? call.lostAt)}
            />
          ))}
          {detail.work.map(bar)}
        </span>
        <span class="lane-time">{seconds === undefined ? "" : formatSeconds(seconds)}</span>
      </ItemButton>
    );
  };
  return (
    <section class="timeline scroller" aria-label="Timeline" onKeyDown={browsing.onKeyDown}>
      <div class="axis">
        <h2>Timeline</h2>
        <span class="track" aria-hidden="true">
          {ticks(length / 1000).map((seconds) => (
            <span key={seconds} style={{ left: percent(seconds * 1000) }}>
              {seconds < 60 ? `${seconds}s` : formatSeconds(seconds).replace("m00s", "m")}
            </span>
          ))}
        </span>
      </div>
      {baseline && (
        <div class="lane baseline" title="The check on the project, before any change">
          <span class="lane-name">
            Check <span class="path">unchanged</span>
          </span>
          <span class="track">{trace.baselineWork.map(bar)}</span>
          <span class="lane-time">{formatSeconds(((baseline.to ?? now) - baseline.from) / 1000)}</span>
        </div>
      )}
      {browsing.items.map(row)}
    </section>
  );
}

function ticks(seconds: number): number[] {
  const gap =
    TICK_SECONDS.find((each) => seconds / each < MOST_TICKS) ?? Math.ceil(seconds / MOST_TICKS / 3600) * 3600;
  return Array.from({ length: Math.floor(seconds / gap) + 1 }, (_, index) =>
    Number((index * gap).toFixed(2)),
  );
}
