import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { IconButton } from "../parts/icon.tsx";
import type { ViewProps } from "../run/item-button.tsx";
import { Boxes } from "./boxes.tsx";
import { Drawings } from "./layout.ts";

const MARGIN = 40;
/** A graph that would have to be smaller than this to fit scrolls instead, at a size that is easy to read. */
const SMALLEST_FIT = 0.5;
const SCROLLING_ZOOM = 0.8;
const ZOOM = { least: 0.15, most: 1.6, step: 1.25 };

export function Graph(view: ViewProps): VNode {
  const { trace, browsing } = view;
  const [drawings] = useState(() => new Drawings());
  const [paneWidth, setPaneWidth] = useState(Infinity);
  const [chosenZoom, setZoom] = useState<number>();
  const pane = useRef<HTMLDivElement>(null);
  const drawing = drawings.of(trace, browsing.isOpen);
  const fit = Math.min(1, (paneWidth - MARGIN) / drawing.width);
  const zoom = chosenZoom ?? (fit < SMALLEST_FIT ? SCROLLING_ZOOM : fit);

  useLayoutEffect(() => {
    const observer = new ResizeObserver(([entry]) => setPaneWidth(entry?.contentRect.width ?? Infinity));
    if (pane.current) observer.observe(pane.current);
    return () => observer.disconnect();
  }, []);
  useLayoutEffect(() => {
    const { current } = pane;
    if (current) current.scrollLeft = (current.scrollWidth - current.clientWidth) / 2;
  }, [paneWidth, chosenZoom]);

  const { areAllOpen } = browsing;
  return (
    <section class="graph" aria-label="Graph">
      <div class="graph-tools">
        {areAllOpen !== undefined && (
          <IconButton
            icon={areAllOpen ? "collapse" : "expand"}
            label={areAllOpen ? "Close all conductors" : "Open all conductors"}
            onClick={() => browsing.openAll(!areAllOpen)}
          />
        )}
        <IconButton
          icon="minus"
          label="Zoom out"
          onClick={() => setZoom(Math.max(ZOOM.least, zoom / ZOOM.step))}
        />
        <IconButton
          icon="plus"
          label="Zoom in"
          onClick={() => setZoom(Math.min(ZOOM.most, zoom * ZOOM.step))}
        />
      </div>
      <div ref={pane} class="scroller" onKeyDown={browsing.onKeyDown}>
        {drawing.boxes.length === 0 ? (
          <p class="notice">
            {trace.record.result.status !== "running"
              ? "No step was planned."
              : trace.baselineWork.some(({ to }) => to === undefined)
                ? "Running the check on the project, before any change…"
                : "Starting…"}
          </p>
        ) : (
          <div class="canvas" style={{ zoom }}>
            <Boxes drawing={drawing} {...view} />
          </div>
        )}
      </div>
    </section>
  );
}
