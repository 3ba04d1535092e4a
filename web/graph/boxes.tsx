import type { VNode } from "preact";
import { isAccepted } from "../../src/domain/verdict.ts";
import { verdictLabel } from "../../src/events/patch-notes.ts";
import { countOf, formatSeconds } from "../../src/text/format.ts";
import { oneLine } from "../../src/text/shorten.ts";
import { costOf } from "../parts/cost.ts";
import { Icon } from "../parts/icon.tsx";
import { Score } from "../parts/score.tsx";
import { StatusIcon, statusName } from "../parts/status.tsx";
import { ItemButton, secondsOf, type ViewProps } from "../run/item-button.tsx";
import { hasFailed, type Item, type Trace } from "../run/trace.ts";
import type { Drawing, Point, Shape } from "./layout.ts";

export function Boxes({ drawing, ...view }: ViewProps & { drawing: Drawing }): VNode {
  const { width, height, boxes, edges } = drawing;
  return (
    <div class="drawing" style={{ width, height }}>
      <svg width={width} height={height} aria-hidden="true">
        <path d={edges.map(curve).join("")} />
      </svg>
      {boxes.map((box) => (
        <div
          key={box.path}
          class={`box box-${box.kind}`}
          style={{ left: box.x, top: box.y, width: box.width, height: box.height }}
        >
          <Contents shape={box} {...view} />
        </div>
      ))}
    </div>
  );
}

function Contents({ shape, ...view }: ViewProps & { shape: Shape }): VNode | null {
  const { trace, browsing, now } = view;
  if (shape.kind === "grid") {
    return (
      <>
        <p>{shape.paths.length} side by side</p>
        <div class="cells" style={{ gridTemplateColumns: `repeat(${shape.columns}, minmax(0, 1fr))` }}>
          {shape.paths
            .flatMap((path) => trace.item(path) ?? [])
            .map((item) => (
              <div key={item.path}>
                <ItemButton kind="node cell" item={item} {...view}>
                  <Heading item={item} trace={trace} />
                </ItemButton>
                <Opener path={item.path} {...view} />
              </div>
            ))}
        </div>
      </>
    );
  }
  const item = trace.item(shape.path);
  if (!item) return null;
  if (shape.kind === "plan") {
    const { warnings } = item.detail;
    const checks = trace.checksIn(item.path);
    const passed = checks.filter(isAccepted).length;
    const labels = checks.flatMap(({ evidence, optional }) =>
      evidence && optional ? verdictLabel(evidence) : [],
    );
    const verdict =
      labels.join(", ") ||
      (checks.length > 1 ? `${passed} of ${checks.length} passed` : `check ${passed ? "passed" : "failed"}`);
    return (
      <ItemButton kind="node pill" item={item} trace={trace} browsing={browsing}>
        {item.status !== "done" && <StatusIcon status={item.status} />}
        <b>{item.name}</b>
        <span>{checks.length > 0 ? verdict : item.summary}</span>
        {item.status === "done" && (warnings.length > 0 || (checks.length > 0 && passed === 0)) && (
          <Icon name="warning" />
        )}
      </ItemButton>
    );
  }
  const seconds = secondsOf(item, now);
  const tools = item.step?.tools?.length;
  const figures =
    seconds === undefined || ["unneeded", "checking", "unchecked", "choseRejected"].includes(item.status)
      ? [statusName(item.status)]
      : [formatSeconds(seconds), costOf(item.cost), ...(tools ? [countOf(tools, "tool")] : [])];
  return (
    <>
      <ItemButton kind="node card" item={item} trace={trace} browsing={browsing}>
        <Heading item={item} trace={trace} />
        <span class="summary">{oneLine(item.summary, 160)}</span>
        <span class="figures">{figures.join(" · ")}</span>
      </ItemButton>
      <Opener path={item.path} {...view} />
      {shape.kind === "frame" && <Boxes drawing={shape.inside} {...view} />}
    </>
  );
}

function Heading({ item: { status, name, path, detail, step }, trace }: { item: Item; trace: Trace }): VNode {
  return (
    <span class="heading">
      <StatusIcon status={status} />
      <b>{name}</b>
      {(detail.warnings.length > 0 || detail.calls.some(hasFailed)) && status === "done" && (
        <Icon name="warning" />
      )}
      {step?.check && <Score check={step.check} won={trace.isAnswer(path)} />}
      <span class="path">{path}</span>
    </span>
  );
}

/** For the mouse. The arrow keys do the same on the step itself. */
function Opener({ path, trace, browsing }: ViewProps & { path: string }): VNode | null {
  if (trace.roundsOf(path).length === 0) return null;
  const isOpen = browsing.isOpen(path);
  const label = `${isOpen ? "Close" : "Open"} the conductor of step ${path}`;
  return (
    <button
      type="button"
      class="opener"
      tabIndex={-1}
      title={label}
      aria-label={label}
      onClick={() => browsing.toggle(path)}
    >
      <Icon name={isOpen ? "up" : "down"} />
    </button>
  );
}

function curve(points: readonly Point[]): string {
  return points
    .map(({ x, y }, index) => {
      const last = points[index - 1];
      if (!last) return `M${x} ${y}`;
      const middle = (last.y + y) / 2;
      return `C${last.x} ${middle} ${x} ${middle} ${x} ${y}`;
    })
    .join("");
}
