// The prose above a block, or above a hunk with no header, which may name its file.
const LONGEST_LABEL = 1000;
const PATH = /^[^\s:]*(?:\.\p{L}\w*|\/[^\s/]+)$|^\p{Lu}\w*file$/u;
/** As `NOTICE` and `LICENSE-MIT`. */
const CAPITALS = /^\p{Lu}[\p{Lu}\d_-]{2,}$/u;

export interface Label {
  path: string;
  /** Whether it can only be a file's name. If not, it counts only where that file exists. */
  isSure: boolean;
  /** Its other words. If one of them is a file too, the label is in doubt. */
  others: string[];
}

/** The file that a line names: alone, as a heading, in quotes, or at the end of a sentence. */
export function readLabel(line: string): Label | undefined {
  if (line.length > LONGEST_LABEL) return undefined;
  const plain = line.replace(/^[\s#*]*(?:(?:-|\d+[.)]) +)?\**(?:(?:file|path)(?:name)?:)?|\*/gi, "").trim();
  const bare = plain.replace(/[:.]$/, "");
  const quoted = [...bare.matchAll(/`([^`]+)`|"([^"]+)"/g)].map(([, ticked, other]) => ticked ?? other ?? "");
  const words = bare.split(/[\s`"(),;]+/).map((word) => word.replace(/(?:'s|[:.])$/, ""));
  const readings = quoted.length > 0 ? quoted : [bare === plain ? bare : (words.at(-1) ?? "")];
  const named =
    readings.findLast((reading) => PATH.test(reading.replaceAll(" ", "_").replace(/^\w:/, ""))) ??
    readings.findLast((reading) => CAPITALS.test(reading));
  const path = named ?? /^`?([^\s`]+)`?$/.exec(bare)?.[1];
  if (path === undefined) return undefined;
  const isSure = named !== undefined && (quoted.length > 0 || !path.includes(" "));
  const others = [bare, ...quoted, ...(path.includes(" ") ? [] : words)];
  return { path, isSure, others: [...new Set(others)].filter((other) => other !== "" && other !== path) };
}

/** The label once a fence has opened below `prose`, as with "```python src/app.py". */
export function labelAfterFence(fence: string, prose: string): string {
  const info = fence.replace(/^[\s`~]+/, "").trim();
  const [, rest] = /^\w+[ :]+(.+)/.exec(info) ?? [];
  if (rest === undefined) return PATH.test(info) || (!prose && CAPITALS.test(info)) ? info : prose;
  return !prose || readLabel(rest)?.isSure ? rest : prose;
}
