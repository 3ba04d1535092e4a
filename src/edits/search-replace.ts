import { DiffError, type Hunk, type HunkLine } from "./diff.ts";

const DIVIDER = /^={5,9}\s*$/;
const END = /^(>{5,9}|\+{5,9}) REPLACE\s*$/;
const LONGEST_LABEL = 1000;
const PATH = /^[^\s:]*(?:\.\p{L}\w*|\/[^\s/]+)$|^\p{Lu}\w*file$/u;

export function isSearchMarker(line: string): boolean {
  return /^(<{5,9}|-{5,9}) SEARCH\s*$/.test(line);
}

/** Reads the lines that follow a SEARCH marker, up to its REPLACE marker. Undefined if nothing would change. */
export function readSearchReplace(nextLine: () => string | undefined): Hunk | undefined {
  const [search, replace] = [linesUpTo(DIVIDER, nextLine), linesUpTo(END, nextLine)];
  const shorter = Math.min(search.length, replace.length);
  let [head, tail] = [0, 0];
  while (head < shorter && search[head] === replace[head]) head += 1;
  while (head + tail < shorter && search.at(-1 - tail) === replace.at(-1 - tail)) tail += 1;
  if (head === search.length && head === replace.length) return undefined;

  const marked = (kind: HunkLine["kind"], texts: string[]): HunkLine[] =>
    texts.map((text) => ({ kind, text }));
  const lines = [
    ...marked(" ", search.slice(0, head)),
    ...marked("-", search.slice(head, search.length - tail)),
    ...marked("+", replace.slice(head, replace.length - tail)),
    ...marked(" ", search.slice(search.length - tail)),
  ];
  return { anchors: [], lines, isSearch: true };
}

function linesUpTo(marker: RegExp, nextLine: () => string | undefined): string[] {
  const lines: string[] = [];
  for (let line = nextLine(); line !== undefined; line = nextLine()) {
    if (marker.test(line)) return lines;
    lines.push(line);
  }
  throw new DiffError('A SEARCH/REPLACE block is cut off. It needs "=======" and ">>>>>>> REPLACE" lines.');
}

/** The file that the line above a block names: alone, as a heading, or at the end of a sentence. */
export function pathIn(label: string): string | undefined {
  if (label.length > LONGEST_LABEL) return undefined;
  const bare = label.replace(/^[\s#*]*(?:(?:file|path)(?:name)?:)?|\*/gi, "").trim();
  const quoted = [...bare.matchAll(/`([^`]+)`/g)].map(([, text = ""]) => text);
  const lastWord = bare.replace(/[:.]$/, "").split(" ").at(-1) ?? "";
  const isSentence = /[:.]$/.test(bare);
  const readings = quoted.length > 0 ? quoted : [isSentence ? lastWord : bare];
  return readings.findLast((reading) => PATH.test(reading.replaceAll(" ", "_").replace(/^\w:/, "")));
}
