import { withLineNumbers } from "../../events/prompt-text.ts";
import type { TextFile } from "../../domain/task.ts";
import { cutMiddle } from "../../text/shorten.ts";

const ALL_EXCERPTS_LENGTH = 12_000;
const LONGEST_EXCERPT = 1500;
const SHORTEST_EXCERPT = 200;
const LINES_BEFORE = 3;
const LINES_AFTER = 30;
const MOST_NAMES = 60;
/** A name on more lines than this points nowhere. */
const MOST_MENTIONS = 20;

/** A name in backticks, before a bracket, or written as only code is. */
const CODE_NAME =
  /`([A-Za-z_$][\w$]{2,60})|\b([A-Za-z_$][\w$]{2,60})\(|\b([a-z]{1,30}(?:[A-Z_][a-z\d]{1,30}){1,8})\b/g;
const DEFINITION = /\b(?:function|def|class|fn|func|const|let|var|type|interface|struct|enum)\b|\{\s*$/;

/** What a planner is shown of each file: the lines that `answer` cites or, where it cites none, the two ends. */
export function excerpts(files: readonly TextFile[], answer = ""): (string | undefined)[] {
  const names = new Set(
    [...answer.matchAll(CODE_NAME)].map((match) => match[1] ?? match[2] ?? match[3] ?? ""),
  );
  const share = Math.min(LONGEST_EXCERPT, Math.floor(ALL_EXCERPTS_LENGTH / files.length));
  let room = ALL_EXCERPTS_LENGTH;
  return files.map((file) => {
    const isShort = file.text.length <= share;
    const cited =
      answer && !isShort && room > 0
        ? citedLines(file, answer, [...names].slice(0, MOST_NAMES), files.length === 1, room)
        : "";
    room -= cited.length;
    return cited || (share < SHORTEST_EXCERPT ? undefined : cutMiddle(file.text, share));
  });
}

function citedLines(
  file: TextFile,
  answer: string,
  names: readonly string[],
  isOnlyFile: boolean,
  room: number,
): string {
  const lines = withLineNumbers(file).split("\n");
  const isNamed = isOnlyFile || answer.includes(file.path.split("/").at(-1) ?? "");
  const numbered = [...answer.matchAll(/(?:\blines? |\.\w{1,5}:)(\d{1,7})/gi)].slice(
    0,
    isNamed ? MOST_NAMES : 0,
  );
  const byNumber = numbered.map(([, number]) => lines.findIndex((line) => line.startsWith(`${number}\t`)));
  const byName = names.flatMap((name) => {
    if (!file.text.includes(name)) return [];
    const word = new RegExp(`(?<![\\w$])${name.replaceAll("$", "\\$")}(?![\\w$])`);
    const found = lines.flatMap((line, index) => (word.test(line) ? [index] : []));
    const defined = found.find((index) => DEFINITION.test(lines[index] ?? ""));
    return found.length > MOST_MENTIONS ? [] : (defined ?? found[0] ?? []);
  });
  const shown = new Set<number>();
  let left = room;
  for (const at of [...byNumber, ...byName].filter((index) => index >= 0)) {
    for (
      let index = Math.max(0, at - LINES_BEFORE);
      index < Math.min(lines.length, at + LINES_AFTER);
      index++
    ) {
      if (!shown.has(index)) left -= (lines[index]?.length ?? 0) + 1;
      if (left >= 0) shown.add(index);
    }
  }
  return [...shown]
    .sort((a, b) => a - b)
    .map((index) => lines[index])
    .join("\n");
}
