// The `divide` strategy with readers that count exactly: the total, how often a byte is paid for, and how time and memory grow.
import { execFileSync } from "node:child_process";
import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { createConductor, type WorkerRequest } from "../dist/index.js";
import { report, temporaryFolder } from "./support/measure.ts";

async function measure(megabytes: number) {
  const folder = temporaryFolder();
  const file = join(folder, "orders.csv");
  appendFileSync(file, "id,customer,status,amount\n");
  let [bytes, expected, paid] = [0, 0, 0];
  for (let id = 0; bytes < megabytes * 1e6; ) {
    const rows = Array.from(
      { length: 2000 },
      () => `${++id},customer ${id % 977},${id % 7 === 0 && ++expected ? "LOST" : "sent"},${id % 500}.50\n`,
    ).join("");
    appendFileSync(file, rows);
    bytes += rows.length;
  }
  const run = ({ system, prompt, replies }: WorkerRequest) => {
    paid += system.length + prompt.length;
    const count = replies.reduce((sum, { text }) => sum + Number(text), prompt.split(",LOST,").length - 1);
    return { text: String(count), usage: { inputTokens: Math.ceil(prompt.length / 4), outputTokens: 5 } };
  };
  const worker = { name: "w", price: { input: 0.01, output: 0.01 }, contextTokens: 128_000, run };
  const conductor = await createConductor({ workers: [worker] }, { home: folder });
  const [start, idle] = [performance.now(), process.memoryUsage().rss];
  const { answer, status, usage } = await conductor.solve("How many orders are lost?", {
    files: [file],
    strategy: "divide",
  });
  const seconds = (performance.now() - start) / 1000;
  await conductor.close();
  const memory = (process.resourceUsage().maxRSS * 1024 - idle) / 1e6;
  return {
    error: status === "done" ? Math.abs(Number(answer) - expected) : Infinity,
    paid: paid / bytes,
    calls: usage.calls,
    seconds,
    memory,
  };
}

if (process.argv[2]) console.log(JSON.stringify(await measure(Number(process.argv[2]))));
else {
  // Each size has a process, and so a peak of memory, of its own.
  const [small, large] = [6, 60].map((size) => {
    const printed = execFileSync(process.execPath, [...process.execArgv, import.meta.filename, String(size)]);
    const result: Awaited<ReturnType<typeof measure>> = JSON.parse(printed.toString());
    report(`${size} MB: error in the total`, result.error ?? Infinity, 0, `${result.calls} calls`);
    report(`${size} MB: bytes sent for each byte attached`, result.paid, 1.1, "with the merges");
    return result;
  }) as [Awaited<ReturnType<typeof measure>>, Awaited<ReturnType<typeof measure>>];
  report(
    "time at ten times the size, as a ratio",
    large.seconds / small.seconds,
    10,
    `${large.seconds.toFixed(1)} s against ${small.seconds.toFixed(1)} s`,
  );
  report(
    "added memory at ten times the size, as a ratio",
    large.memory / small.memory,
    10,
    `${large.memory.toFixed(0)} MB against ${small.memory.toFixed(0)} MB`,
  );
}
