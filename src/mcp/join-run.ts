import { createHash } from "node:crypto";
import { stat } from "node:fs/promises";
import { withoutMaterial } from "../domain/spec.ts";
import type { Engine, Prepared } from "../engine/engine.ts";
import type { RunRecord } from "../events/run-record.ts";
import { walk } from "../files/walk.ts";
import type { LiveRun } from "../runs/runs.ts";
import { ifStoreWorks, type Service } from "./service.ts";

/** The spec holds the text of the attached files, so a repeat after an edit is a new request. */
export function requestKeyOf({ spec }: Prepared): string {
  const hash = createHash("sha256").update(JSON.stringify(withoutMaterial(spec)));
  for (const { text } of (spec.material && spec.task.files) ?? []) hash.update(text).update("\0");
  return hash.digest("hex");
}

/**
 * The run that answers this request: an earlier one that its caller is still owed, or a new one.
 * `isRepeat` says that the earlier one had already ended with an answer.
 */
export async function startOrJoin(
  engine: Engine,
  prepared: Prepared,
  service: Service,
): Promise<{ id: string; isRepeat?: boolean }> {
  const { store } = engine.runs;
  const requestKey = requestKeyOf(prepared);
  const owed = (): { id: string; isRepeat: boolean } | undefined => {
    const earlier = store.latestWithKey(requestKey);
    if (!earlier || earlier.delivered || earlier.status === "cancelled") return undefined;
    return { id: earlier.id, isRepeat: earlier.status === "done" || earlier.status === "partial" };
  };
  const found = prepared.spec.task.project && ifStoreWorks(owed);
  if (found?.isRepeat && (await hasProjectChanged(engine.runs.record(found.id)))) {
    ifStoreWorks(() => store.markDelivered(found.id));
  }

  service.closing.throwIfAborted();
  let live: LiveRun | undefined;
  const start = (): { id: string } => {
    live ??= engine.start(prepared, { requestKey });
    return { id: live.run.id };
  };
  // In one transaction, so that two servers which get a request at once do not both start it.
  const run = ifStoreWorks(() => store.transaction(() => owed() ?? start())) ?? start();
  if (live) service.onRun?.(live);
  return run;
}

/** A spec holds only the outline of a project, so an edit there does not change the request's key. */
async function hasProjectChanged({ spec, startedAt }: RunRecord): Promise<boolean> {
  const root = spec.task.project?.root;
  if (root === undefined) return false;
  const since = Date.parse(startedAt);
  try {
    for await (const file of walk(root, "**", [root])) {
      if ("real" in file && (await stat(file.real)).ctimeMs > since) return true;
    }
    return false;
  } catch {
    // An answer that may be stale is worse than a second run.
    return true;
  }
}
