import { mkdtempSync, readdirSync, realpathSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, extname, join, relative } from "node:path";
import type { ExecOptions, Scene, Workspace } from "../../domain/workspace.ts";
import { bestEffort } from "../../system/best-effort.ts";
import type { Environment } from "../../system/environment.ts";
import { removeTree } from "../../system/remove-tree.ts";
import type { Executed } from "../../system/run-process.ts";
import type { Workspaces } from "../../workspace/workspaces.ts";
import { cargoEntries } from "./cargo.ts";
import { collect } from "./collect.ts";
import { type Entry, hookEntries } from "./entry.ts";
import { goEntries } from "./go.ts";
import { REPORTS, writeHooks } from "./hooks.ts";
import { newXmlFiles, reportReader } from "./report-files.ts";
import type { TestResults } from "./test-results.ts";

const PARSERS: Record<string, (text: string) => Entry[]> = {
  ".jsonl": hookEntries,
  ".go": goEntries,
  ".cargo": cargoEntries,
};

interface Prepared {
  scene: Scene;
  /** Holds the hooks and their reports. */
  folder: string;
  /** By the disk's clock. */
  started: number;
}

/** Like `workspace.exec`, and also gives the result of each test that a known runner ran anywhere below the command. */
export async function runTests(
  workspace: Workspace,
  { root }: Workspaces,
  command: readonly string[],
  options: ExecOptions,
): Promise<Executed & { tests: TestResults }> {
  let prepared = undefined as Prepared | undefined;
  const prepare = (scene: Scene): Environment => {
    // The dot keeps it from a script that empties its temporary folder.
    const folder = realpathSync(mkdtempSync(join(scene.temp.source, ".tests-")));
    const variables = writeHooks(folder, join(scene.temp.path, basename(folder)), scene.cwd, scene.env);
    prepared = { scene, folder, started: statSync(folder).ctimeMs };
    return variables;
  };
  try {
    const executed = await workspace.exec(command, { ...options, prepare });
    if (!prepared || executed.ended === "cancelled") return { ...executed, tests: new Map() };
    const { cwd, env } = prepared.scene;
    const folders = { project: [cwd, root], temp: env.TMPDIR?.replace(/\/$/, "") ?? tmpdir() };
    return { ...executed, tests: collect(await entriesOf(prepared), folders) };
  } finally {
    if (prepared) await removeTree(prepared.folder).catch(() => {});
  }
}

async function entriesOf({ scene, folder, started }: Prepared): Promise<Entry[]> {
  const read = reportReader();
  const reports: Entry[][] = [];
  const names = bestEffort(() => readdirSync(join(folder, REPORTS))) ?? [];
  for (const name of names.sort(new Intl.Collator("en", { numeric: true }).compare))
    reports.push(PARSERS[extname(name)]?.(await read(join(folder, REPORTS, name))) ?? []);

  const known = new Set(reports.flat().map(lastWord));
  const files = scene.outputs.flatMap(({ source, path }) =>
    newXmlFiles(source, started).map((file) => ({ file, seenAs: join(path, relative(source, file)) })),
  );
  for (const { file } of files.sort((a, b) => (a.seenAs < b.seenAs ? -1 : 1))) {
    const text = await read(file);
    if (!text.includes("<testsuite")) continue;
    const entries = (await import("./junit.ts")).junitEntries(text);
    // A runner that we have heard may write such a file too, with its names in another spelling.
    if (entries.filter((entry) => known.has(lastWord(entry))).length * 2 < entries.length)
      reports.push(entries);
  }
  return reports.flat();
}

function lastWord({ name }: Entry): string | undefined {
  return name.split(/[\s.:/]/).at(-1);
}
