// Needs Python, the sandbox and the embedding model. The workers are scripted, so only the plumbing is shown.
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import type { Report } from "../../../src/eval/report/rows.ts";
import { cliHome } from "../../support/cli.ts";
import { isPlanning, isReview, planText } from "../../support/plans.ts";
import { scratch } from "../../support/scratch.ts";

const root = new URL("../../../", import.meta.url);
const PAPERS =
  "aime.jsonl bigcodebench.parquet gpqa.csv livecodebench.jsonl math-500.jsonl mmlu rlpr.parquet".split(" ");

test.skipIf(process.platform !== "linux")(
  "the commands of docs/reproducing.md run as written",
  { timeout: 1_500_000 },
  async () => {
    const { run, home, config, server } = await cliHome((request) => {
      if (isReview(request)) return planText();
      return isPlanning(request)
        ? planText([0, "Work it out."], [1, "Check it.", ["all"]])
        : "The answer is 16.";
    });
    const workers = [...config.workers, { ...config.workers[1], name: "third", model: "third-model" }];
    writeFileSync(join(home, "config.json"), JSON.stringify({ workers }));
    const cwd = scratch();
    for (const folder of ["benchmarks", "experiments"])
      cpSync(new URL(`examples/${folder}`, root), join(cwd, folder), { recursive: true });
    const files = PAPERS.map((name) => `benchmarks/${name}`);
    const page = readFileSync(new URL("docs/reproducing.md", root), "utf8");

    const reports: Report[] = [];
    for (const [command] of page.matchAll(/^conductor eval .*/gm)) {
      const [, ...args] = command.split(" ").flatMap((word) => (word.includes("ALL[@]") ? files : word));
      const { code, stderr } = await run(args, { cwd });
      expect(code, `${command}\n${stderr}`).toBe(0);
      if (args.includes("--dry-run")) expect(server.requests).toEqual([]);
      else reports.push(JSON.parse(readFileSync(join(cwd, "results/results.json"), "utf8")));
    }

    const [, main, baselines, pools, recursion, ablations] = reports;
    expect(reports.flatMap(({ results }) => results).filter(({ outages }) => outages > 0)).toEqual([]);
    expect(main?.average?.[0]).toMatchObject({ method: "conductor", accuracies: { length: 7 } });
    expect(baselines?.average?.map(({ method }) => method)).toEqual(
      "conductor reflect moa masrouter routerdc smoothie sample single".split(" "),
    );
    expect(new Set(pools?.summary?.map(({ poolSize }) => poolSize))).toEqual(new Set([2, 3]));
    expect(recursion?.against).toBe("conductor, depth 0, 1 round");
    expect(ablations?.results.map(({ without }) => without)).toEqual([undefined, "subtasks", "examples"]);
  },
);
