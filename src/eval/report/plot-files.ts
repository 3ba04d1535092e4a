import { mkdir, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { escaped } from "./page-shell.ts";
import { type Chart, WIDTHS } from "./plots/chart.ts";
import { chartsOf } from "./plots/charts.ts";
import { plainLine } from "./plots/text.ts";
import type { Report } from "./rows.ts";
import { benchmarksOf } from "./tables.ts";

/** Each chart as an SVG file, by name. With several benchmarks, a name starts with the benchmark's number and name. */
export function plotFiles(report: Report): Map<string, string> {
  const files = new Map<string, string>();
  for (const [at, benchmark] of benchmarksOf(report).entries()) {
    const prefix = benchmark === undefined ? "" : `${at + 1} ${benchmark.slice(-40)} `;
    for (const chart of chartsOf(report, benchmark)) {
      const name = `${`${prefix}${chart.title}`.toLowerCase().replace(/[^a-z\d]+/g, "-")}.svg`;
      files.set(name, `${signature(name)}${standalone(chart)}\n`);
    }
  }
  return files;
}

export async function writePlots(folder: string, report: Report): Promise<void> {
  const files = plotFiles(report);
  await mkdir(folder, { recursive: true });
  // An earlier experiment's plot would pass for this one's. A file that the user made or renamed stays.
  for (const entry of await readdir(folder, { withFileTypes: true })) {
    if (!entry.isFile() || !entry.name.endsWith(".svg") || files.has(entry.name)) continue;
    const path = join(folder, entry.name);
    if ((await readFile(path, "utf8")).startsWith(signature(entry.name))) await rm(path);
  }
  for (const [name, text] of files) await writeFile(join(folder, name), text);
}

function signature(name: string): string {
  return `<?xml version="1.0" encoding="UTF-8"?>\n<!-- ${name}, written by conductor eval -->\n`;
}

/** Black on white, with no heading, since a paper gives a figure its own caption. */
function standalone({ title, caption, draw }: Chart): string {
  const about = `<title>${escaped(title)}</title><desc>${escaped(plainLine(caption))}</desc>`;
  return draw(WIDTHS.paper).replace(
    /^<svg([^>]*)>/,
    (_, attributes: string) =>
      `<svg xmlns="http://www.w3.org/2000/svg" color="#000"${attributes}>${about}<rect width="100%" height="100%" fill="#fff"/>`,
  );
}
