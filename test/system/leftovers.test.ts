import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { sweepLeftovers } from "../../src/system/leftovers.ts";
import { scratch } from "../support/scratch.ts";
import { alive } from "./alive.ts";

const built = (name: string) => JSON.stringify(new URL(`../../dist/system/${name}.js`, import.meta.url).href);

/** A process that holds a temporary folder, and runs a shell with a child of its own. */
async function startOwner(home: string) {
  const script = `import { temporaryFolder } from ${built("leftovers")};
    import { runProcess } from ${built("run-process")};
    const home = process.argv[1], folder = temporaryFolder(home, "check").path;
    const onStdout = (pids) => console.log(JSON.stringify({ folder, pids: pids.trim().split(" ").map(Number) }));
    await runProcess({ command: ["sh", "-c", "sleep 60 & echo $$ $!; wait"], env: process.env, home, onStdout });`;
  const owner = spawn(process.execPath, ["--input-type=module", "-e", script, home]);
  const [line] = await once(createInterface(owner.stdout), "line");
  const { folder, pids } = JSON.parse(line) as { folder: string; pids: number[] };
  const kill = async () => {
    if (owner.kill("SIGKILL")) await once(owner, "exit");
  };
  onTestFinished(async () => {
    await kill();
    for (const pid of pids.filter(alive)) process.kill(pid, "SIGKILL");
    await sweepLeftovers(home);
  });
  return { folder, pids, kill };
}

describe.skipIf(process.platform === "win32")("the sweep", () => {
  test("leaves a live owner's work alone, and removes a killed one's", async () => {
    const home = scratch();
    const { folder, pids, kill } = await startOwner(home);
    await sweepLeftovers(home);
    await kill();
    expect([existsSync(folder), ...pids.map(alive)]).toEqual([true, true, true]);

    await sweepLeftovers(home);
    await vi.waitFor(() => expect(pids.filter(alive)).toEqual([]));
    expect([existsSync(folder), readdirSync(join(home, "leftovers"))]).toEqual([false, []]);
  });

  test("spares a process that only has the noted id, and a folder that is not ours", async () => {
    const [home, precious] = [scratch(), scratch()];
    const { folder, kill } = await startOwner(home);
    await kill();
    const stranger = spawn("sleep", ["60"], { detached: true });
    onTestFinished(() => void stranger.kill());
    const id = "00000000-0000-4000-8000-00000000000";
    for (const [at, name] of readdirSync(join(home, "leftovers")).entries()) {
      const note = JSON.parse(readFileSync(join(home, "leftovers", name), "utf8"));
      if (note.child) note.child = { pid: stranger.pid, start: "long ago" };
      else note.folder = precious;
      writeFileSync(join(home, "leftovers", `v1-${id}${at}.json`), JSON.stringify(note));
    }
    await sweepLeftovers(home);
    expect([alive(stranger.pid!), existsSync(precious), existsSync(folder)]).toEqual([true, true, false]);
  });
});

test("with no notes, or a damaged one, it does nothing", async () => {
  const home = scratch({ "leftovers/v1-00000000-0000-4000-8000-000000000000.json": "{" });
  await expect(Promise.all([sweepLeftovers(home), sweepLeftovers(join(home, "none"))])).resolves.toHaveLength(
    2,
  );
});
