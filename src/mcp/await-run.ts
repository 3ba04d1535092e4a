import { ConductorError } from "../errors.ts";
import type { RunRecord } from "../events/run-record.ts";
import type { LiveRun, Runs } from "../runs/runs.ts";
import { Progress } from "./progress.ts";
import { ifStoreWorks, type Stored } from "./service.ts";
import { type Call, GRACE_MS } from "./tool.ts";

/** How often a waiting caller shows that it is still there. */
const SLICE_SECONDS = 2;
/** No client gives up a call sooner. */
const SHORTEST_TIMEOUT_MS = 1000;
const OWED_MS = 600_000;

/**
 * Waits until the run has ended, `isEnough` holds or `deadline` has come, whichever process owns it. A run that an
 * MCP client began is resumed if it was interrupted. One that a person stopped at a terminal stays stopped.
 */
export async function awaitRun(
  { runs, setupListeners }: Stored,
  idOrStart: string,
  deadline: number,
  call: Call,
  isEnough = (): boolean => false,
): Promise<{ record: RunRecord; setupNote: string | undefined }> {
  const { signal } = call.request;
  const { closing } = call.service;
  const { id, status: statusNow } = runs.record(idOrStart).result;
  let status = statusNow;
  const isFromClient = ifStoreWorks(() => runs.store.hasKey(id)) ?? false;
  const progress = new Progress(call.request, setupListeners);
  let ranHere = false;
  try {
    do {
      const resumes: boolean =
        status === "interrupted" && isFromClient && !ranHere && !closing.aborted && !signal.aborted;
      // It may go on in a newer engine than the one that `runs` belongs to.
      const live: LiveRun | undefined = (resumes ? await resume(id, call) : undefined) ?? runs.live(id);
      ranHere ||= live !== undefined;
      if (live) progress.follow(live.run);
      if (isFromClient && status === "running") ifStoreWorks(() => runs.store.interruptAt(id, null));
      const seconds = isEnough() ? 0 : Math.min(SLICE_SECONDS, (deadline - performance.now()) / 1000);
      const result = await runs.wait(id, seconds, signal);
      status = result.status;
      progress.keepAlive(result);
    } while (
      (status === "running" || (status === "interrupted" && isFromClient && !ranHere)) &&
      performance.now() < deadline &&
      !isEnough() &&
      !signal.aborted &&
      !closing.aborted
    );
  } finally {
    await progress.end();
  }
  if (signal.aborted && status === "running" && isFromClient && !closing.aborted) {
    // In the store, because the retry may reach another server than the one that owns the run.
    ifStoreWorks(() => runs.store.interruptAt(id, Date.now() + GRACE_MS));
  }
  return { record: runs.record(id), setupNote: progress.setupNote };
}

/**
 * Call as the result goes out. After that, the same request starts a new run. But a client on stdio may give up a
 * call in silence, so an answer that it had to wait for, without knowing the run's id, stays owed for a while.
 */
export function noteDelivery(
  runs: Runs,
  { result }: RunRecord,
  { request, client }: Call,
  waitedMs = 0,
): void {
  const { id, status } = result;
  if (request.signal.aborted || status === "running" || status === "interrupted") return;
  const mayBeLost = client.isParent && waitedMs >= SHORTEST_TIMEOUT_MS && status !== "failed";
  ifStoreWorks(() => runs.store.markDelivered(id, Date.now() + (mayBeLost ? OWED_MS : 0)));
}

function resume(id: string, { service }: Call): Promise<LiveRun | undefined> {
  return service.withEngine(async (engine) => {
    try {
      const live = await engine.resume(id, { onAnyBudget: true });
      service.onRun?.(live);
      return live;
    } catch (error) {
      const isResumedElsewhere = error instanceof ConductorError && error.code === "run_busy";
      if (!isResumedElsewhere) throw error;
      return undefined;
    }
  });
}
