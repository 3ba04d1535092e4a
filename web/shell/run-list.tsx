import type { RefObject, VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { messageOf } from "../../src/errors.ts";
import { costOf } from "../parts/cost.ts";
import { StatusIcon } from "../parts/status.tsx";
import type { RunSummary, Server } from "../sources/server.ts";

const PAGE = 50;
const MOST_LISTED = 1000;
const REFRESH_MS = 2000;
const time = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });
const day = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });

interface Props {
  server: Server;
  current: string | undefined;
  searchBox: RefObject<HTMLInputElement>;
}

export function RunList({ server, current, searchBox }: Props): VNode {
  const [search, setSearch] = useState("");
  const [limit, setLimit] = useState(PAGE);
  const [{ runs, problem }, setListing] = useState<{ runs?: RunSummary[]; problem?: string }>({});

  useEffect(() => {
    const left = new AbortController();
    async function keepFresh(): Promise<void> {
      while (!left.signal.aborted) {
        try {
          if (!document.hidden) setListing({ runs: await server.list(search.trim(), limit, left.signal) });
        } catch (error) {
          if (!left.signal.aborted) setListing((last) => ({ ...last, problem: messageOf(error) }));
        }
        await new Promise((resolve) => setTimeout(resolve, REFRESH_MS));
      }
    }
    void keepFresh();
    return () => left.abort();
  }, [server, search, limit, current]);

  const tabStop = runs?.some(({ id }) => id === current) ? current : runs?.[0]?.id;
  return (
    <div class="run-list" onKeyDown={moveFocus}>
      <input
        ref={searchBox}
        type="search"
        aria-label="Search runs"
        placeholder="Search runs"
        value={search}
        onInput={({ currentTarget }) => setSearch(currentTarget.value)}
      />
      {problem && <p class="callout bad">{problem}</p>}
      <div class="runs">
        {runs?.map(({ id, status, task, startedAt, usage, damaged, unchecked }) => (
          <a
            key={id}
            href={`#/runs/${id}`}
            aria-current={id === current && "page"}
            tabIndex={id === tabStop ? 0 : -1}
          >
            <StatusIcon status={unchecked && status === "done" ? "partial" : status} />
            <span class="summary">{task}</span>
            <span class="figures">
              {when(new Date(startedAt))} · {costOf(usage)}
              {damaged ? " · damaged" : status !== "done" && ` · ${status}`}
              {unchecked && " · unchecked"}
            </span>
          </a>
        ))}
        {runs?.length === 0 && <p class="notice">{search ? "No run matches." : "No runs yet."}</p>}
        {runs?.length === limit && limit < MOST_LISTED && (
          <button type="button" class="button" onClick={() => setLimit(limit + PAGE)}>
            Show older
          </button>
        )}
      </div>
    </div>
  );
}

function moveFocus(event: KeyboardEvent & { currentTarget: HTMLElement }): void {
  if (event.key !== "ArrowDown" && event.key !== "ArrowUp") return;
  event.preventDefault();
  const stops = [...event.currentTarget.querySelectorAll<HTMLElement>("input, a, button")];
  stops[stops.findIndex((stop) => stop === event.target) + (event.key === "ArrowDown" ? 1 : -1)]?.focus();
}

function when(date: Date): string {
  return (date.toDateString() === new Date().toDateString() ? time : day).format(date);
}
