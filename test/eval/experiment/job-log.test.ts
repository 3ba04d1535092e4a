import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { JobLog } from "../../../src/eval/experiment/job-log.ts";
import { jobCap } from "../../../src/eval/job-cap.ts";
import { scratch } from "../../support/scratch.ts";

test.each([false, true])(
  "a suspended job whose folder was taken over pays no more (fresh: %s)",
  async (fresh) => {
    const folder = scratch();
    const suspended = await JobLog.open(folder, { limitUsd: 0.5 });
    const cap = jobCap(suspended);
    const inFlight = await cap.take(0.125, 0.125, new AbortController().signal);
    // As when the lock has gone stale.
    rmSync(join(folder, "log.lock"), { recursive: true });
    const next = await JobLog.open(folder, { limitUsd: 0.5, fresh });

    inFlight?.settle(0.01);
    await expect(cap.take(0.125, 0.125, new AbortController().signal)).rejects.toThrow(
      "another has taken over",
    );
    await suspended.close();
    expect((await jobCap(next).take(0.1, 1, new AbortController().signal))?.usd).toBe(fresh ? 0.5 : 0.375);
    await next.close();
  },
);
