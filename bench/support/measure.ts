import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

export function median(values: number[]) {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];
}

/** Milliseconds for one call of each job: the median of batches that take turns, so that noise hits all alike. */
export async function sideBySide(jobs: (() => unknown)[], { batch = 100, batches = 15, warmUps = 5 } = {}) {
  const times = jobs.map((): number[] => []);
  for (let round = -warmUps; round < batches; round++) {
    for (const [at, job] of jobs.entries()) {
      const start = performance.now();
      for (let call = 0; call < batch; call++) await job();
      if (round >= 0) times[at].push((performance.now() - start) / batch);
    }
  }
  return times.map(median);
}

/** Prints a figure beside its target. A miss is shown, and fails nothing: machines differ. */
export function report(name: string, value: number, atMost: number, detail: string) {
  console.log(
    `${value <= atMost ? "ok  " : "MISS"} ${name}: ${value.toFixed(3)} (at most ${Number(atMost.toFixed(3))}); ${detail}`,
  );
}

const folders: string[] = [];
process.on("exit", () => folders.forEach((folder) => rmSync(folder, { recursive: true, force: true })));

export function temporaryFolder() {
  const folder = mkdtempSync(join(tmpdir(), "conductor-bench-"));
  folders.push(folder);
  return folder;
}
