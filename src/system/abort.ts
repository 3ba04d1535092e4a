import { setMaxListeners } from "node:events";

/** Calls `listener` once, now if `signal` is already aborted. Returns the function that unsubscribes it. */
export function onAbort(signal: AbortSignal, listener: () => void): () => void {
  // Every step of a run, or every run of a caller, may wait on one signal. Node would take that for a leak.
  if (signal instanceof EventTarget) setMaxListeners(0, signal);
  if (signal.aborted) listener();
  else signal.addEventListener("abort", listener, { once: true });
  return () => signal.removeEventListener("abort", listener);
}

/** Settles with `work`, or rejects with the signal's reason, so that code which ignores its signal cannot hang a run. */
export function untilAborted<T>(work: Promise<T>, signal: AbortSignal | null | undefined): Promise<T> {
  if (!signal) return work;
  return new Promise((resolve, reject) => {
    const unsubscribe = onAbort(signal, () => reject(signal.reason));
    void work.then(resolve, reject).finally(unsubscribe);
  });
}

/** Unlike Node's own, it rejects with the signal's reason itself. */
export function sleep(ms: number, signal: AbortSignal): Promise<void> {
  let timer: NodeJS.Timeout | undefined;
  const slept = new Promise<void>((resolve) => (timer = setTimeout(resolve, ms)));
  return untilAborted(slept, signal).finally(() => clearTimeout(timer));
}
