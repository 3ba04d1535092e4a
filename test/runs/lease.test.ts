import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Database } from "../../src/runs/database.ts";
import { Lease } from "../../src/runs/lease.ts";
import { scratch } from "../support/scratch.ts";

const statOf = (pid: number | undefined) => readFileSync(`/proc/${pid}/stat`, "latin1");

test.runIf(process.platform === "linux")(
  "an owner that died holds nothing, even if nobody reaps it",
  async () => {
    const database = new Database(join(scratch(), "runs.db"));
    onTestFinished(() => database.close());
    const lease = new Lease(database);
    // The shell becomes a program that never waits for its child.
    const parent = spawn("sh", ["-c", "sleep 60 & echo $!; exec sleep 60"], { detached: true });
    onTestFinished(() => void process.kill(-parent.pid!, "SIGKILL"));
    const pid = Number(await once(parent.stdout, "data"));
    await expect.poll(() => statOf(parent.pid)).toContain("(sleep)");
    database.run("INSERT INTO leases VALUES (?, ?, ?, ?)", "other", lease.host, pid, Date.now() + 600_000);
    expect(lease.isHeldBy("other")).toBe(true);

    process.kill(pid, "SIGKILL");
    await expect.poll(() => statOf(pid)).toContain(") Z ");
    expect(lease.isHeldBy("other")).toBe(false);
    expect(lease.hasDied({ host: "another machine", pid })).toBe(false);
  },
);
