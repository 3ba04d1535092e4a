import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { ActionButton } from "../parts/action-button.tsx";
import { Icon } from "../parts/icon.tsx";
import { RunPage } from "../run/run-page.tsx";
import { Server } from "../sources/server.ts";
import { RunList } from "./run-list.tsx";
import { TaskForm } from "./task-form.tsx";
import { ThemeButton } from "./theme-button.tsx";
import { TokenForm } from "./token-form.tsx";
import { useToken } from "./use-token.ts";

const NEW_TASK = "#/new";

/** The page that a server sends: the list of runs, beside one run or the box for a new task. */
export function Shell(): VNode {
  const [isLockedOut, setLockedOut] = useState(false);
  const [token, setToken] = useToken(() => setLockedOut(false));
  const [restarts, setRestarts] = useState(0);
  // With a new one, everything that was read from the last is read again.
  const server = useMemo(
    () =>
      new Server(
        token,
        () => setLockedOut(true),
        () => setRestarts(restarts + 1),
      ),
    [token, restarts],
  );
  const [hash, setHash] = useState(location.hash);
  const searchBox = useRef<HTMLInputElement>(null);
  const [searches, setSearches] = useState(0);
  useLayoutEffect(() => {
    if (searches > 0) searchBox.current?.focus();
  }, [searches]);

  function search(): void {
    // In a narrow window the list is a screen of its own.
    if (!searchBox.current?.offsetParent) {
      location.hash = "/";
      setHash(location.hash);
    }
    setSearches((count) => count + 1);
  }

  useEffect(() => {
    const left = new AbortController();
    const onKeyDown = (event: KeyboardEvent): void => {
      const isTyping = event.target instanceof HTMLElement && event.target.matches("input, textarea, select");
      if (isTyping && event.key === "Escape") event.target.blur();
      if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
      if (event.key === "/") search();
      else if (event.key === "n") location.hash = NEW_TASK;
      else return;
      event.preventDefault();
    };
    addEventListener("keydown", onKeyDown, { signal: left.signal });
    addEventListener("hashchange", () => setHash(location.hash), { signal: left.signal });
    return () => left.abort();
  }, []);

  if (isLockedOut) return <TokenForm wasRefused={token !== undefined} onToken={setToken} />;

  const id = /^#\/runs\/(\w+)$/.exec(hash)?.[1];
  return (
    <div class={id || hash === NEW_TASK ? "shell" : "shell at-home"}>
      <nav class="sidebar" aria-label="Runs">
        <header>
          <a class="brand" href="#/">
            <Icon name="back" />
            <Icon name="logo" />
            Conductor
          </a>
          <ThemeButton />
          <a class="icon-button" href={NEW_TASK} title="New task (n)" aria-label="New task">
            <Icon name="plus" />
          </a>
        </header>
        <RunList server={server} current={id} searchBox={searchBox} />
      </nav>
      {id ? (
        <RunPage
          key={id}
          id={id}
          source={server}
          buttons={<ActionButton act={() => server.export(id)}>Export</ActionButton>}
        />
      ) : (
        <TaskForm key={hash} actions={server.actions} />
      )}
    </div>
  );
}
