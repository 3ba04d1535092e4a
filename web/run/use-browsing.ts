import { useState } from "preact/hooks";
import { parentPath } from "../../src/domain/path.ts";
import { stepsOf } from "../../src/events/result.ts";
import { useStored } from "../parts/use-stored.ts";
import type { Item, Trace } from "./trace.ts";

/** A run with more steps than this starts with its nested conductors closed. */
const OPEN_UP_TO = 30;

/** What fills the page. "patch 1.2" is the patch of a step that did not write the answer. */
export type View = "steps" | "patch" | `patch ${string}` | "rivals" | "findings";

/** What is open and what is selected. The graph, the timeline and the inspector share it. */
export interface Browsing {
  view: View;
  show: (view: View) => void;
  /** Those in view, in reading order. */
  items: Item[];
  selected: string | undefined;
  /** The one item of each view that the Tab key stops at. */
  tabStop: string | undefined;
  /** Undefined when no conductor is nested. */
  areAllOpen: boolean | undefined;
  isOpen: (path: string) => boolean;
  select: (path: string | undefined) => void;
  toggle: (path: string) => void;
  openAll: (open: boolean) => void;
  /** For a view whose items are buttons with a `data-path`. */
  onKeyDown: (event: KeyboardEvent & { currentTarget: HTMLElement }) => void;
}

export function useBrowsing(trace: Trace): Browsing {
  const { id, rounds, patch, findings } = trace.record.result;
  const steps = [...stepsOf(rounds)];
  const [stored, setSelected] = useStored("sessionStorage", `conductor.v1.selected.${id}`);
  const selected = stored || undefined;
  const [shown, show] = useStored("sessionStorage", `conductor.v1.view.${id}`);
  const result = patch ? "patch" : findings?.length ? "findings" : "steps";
  // Someone who has begun to read the steps is not taken from them when the run ends.
  const view = (shown ?? (trace.hasEnded && stored === undefined ? result : "steps")) as View;
  const [byDefault, setByDefault] = useState(steps.length <= OPEN_UP_TO);
  const [chosen, setChosen] = useState<ReadonlyMap<string, boolean>>(() => openDownTo(selected));

  const canOpen = (path: string): boolean => trace.roundsOf(path).length > 0;
  const isOpen = (path: string): boolean => canOpen(path) && (chosen.get(path) ?? byDefault);
  const toggle = (path: string): void => setChosen(new Map(chosen).set(path, !isOpen(path)));
  const items = [...trace.items(isOpen)];
  const conductors = steps.filter(({ path }) => canOpen(path));

  function select(path: string | undefined): void {
    setChosen(new Map([...chosen, ...openDownTo(path)]));
    setSelected(path ?? "");
    show("steps");
  }

  function destination(key: string, path: string): string | undefined {
    const position = items.findIndex((item) => item.path === path);
    const host = trace.record.step(path) ? parentPath(parentPath(path)) : parentPath(path);
    const destinations: Record<string, string | undefined> = {
      ArrowDown: items[position + 1]?.path ?? path,
      ArrowUp: items[position - 1]?.path ?? path,
      ArrowRight: isOpen(path) ? trace.roundsOf(path)[0] : path,
      ArrowLeft: isOpen(path) ? path : host || path,
      Home: items[0]?.path,
      End: items.at(-1)?.path,
    };
    return destinations[key];
  }

  const onKeyDown: Browsing["onKeyDown"] = (event) => {
    const path = event.target instanceof HTMLElement ? event.target.dataset.path : undefined;
    const next = path && !event.altKey && !event.metaKey ? destination(event.key, path) : undefined;
    if (!path || !next) return;
    event.preventDefault();
    if (event.key === (isOpen(path) ? "ArrowLeft" : "ArrowRight")) toggle(path);
    setSelected(next);
    event.currentTarget.querySelector<HTMLElement>(`[data-path="${next}"]`)?.focus({ preventScroll: true });
  };

  return {
    view,
    show,
    items,
    selected,
    tabStop: items.some(({ path }) => path === selected) ? selected : items[0]?.path,
    areAllOpen: conductors.length > 0 ? conductors.every(({ path }) => isOpen(path)) : undefined,
    isOpen,
    select,
    toggle,
    openAll(open) {
      setByDefault(open);
      setChosen(new Map());
    },
    onKeyDown,
  };
}

function openDownTo(path = ""): Map<string, boolean> {
  const opened = new Map<string, boolean>();
  for (let above = parentPath(path); above; above = parentPath(above)) opened.set(above, true);
  return opened;
}
