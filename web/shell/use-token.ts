import { useEffect, useState } from "preact/hooks";
import { useStored } from "../parts/use-stored.ts";

/** The link that the server prints has the token in its fragment, which a browser sends to no server or proxy. */
function takeFromAddress(): string | undefined {
  const token = /^#token=([\w-]+)$/.exec(location.hash)?.[1];
  if (token) history.replaceState(null, "", "#/");
  return token;
}

/** The token that this tab sends, and a way to set it. `onChange` also hears of a link that is pasted into the tab. */
export function useToken(onChange: () => void): [string | undefined, (token: string) => void] {
  const [stored, store] = useStored("sessionStorage", "conductor.v1.token");
  // The first request cannot wait for an effect.
  const [linked, setLinked] = useState(takeFromAddress);
  const set = (token: string | undefined): void => {
    if (token === undefined) return;
    store(token);
    setLinked(undefined);
    onChange();
  };
  useEffect(() => {
    const onHashChange = (): void => set(takeFromAddress());
    set(linked);
    addEventListener("hashchange", onHashChange);
    return () => removeEventListener("hashchange", onHashChange);
  }, []);
  return [linked ?? stored, set];
}
