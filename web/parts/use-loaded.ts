import { useEffect, useState } from "preact/hooks";
import { messageOf } from "../../src/errors.ts";

const ASK_AGAIN_MS = 2000;

/** What `load` resolves to. It is called for each new `source`, and again for as long as it fails. */
export function useLoaded<Value>(
  source: object,
  load: () => Promise<Value>,
): { value?: Value; problem?: string } {
  const [state, setState] = useState<{ value?: Value; problem?: string }>({});
  useEffect(() => {
    let isWanted = true;
    async function ask(): Promise<void> {
      if (!isWanted) return;
      try {
        const value = await load();
        if (isWanted) setState({ value });
      } catch (error) {
        if (isWanted) setState({ problem: messageOf(error) });
        setTimeout(() => void ask(), ASK_AGAIN_MS);
      }
    }
    void ask();
    return () => void (isWanted = false);
  }, [source]);
  return state;
}
