// Where a hunk ends. Its counts are often wrong, and its context may have lost the leading space.
import { oneLine } from "../text/shorten.ts";
import { type AnswerLines, FENCE } from "./answer-lines.ts";
import { DiffError, type Hunk, type HunkLine } from "./diff.ts";
import { SEARCH } from "./search-replace.ts";

const HUNK_NUMBERS = /^@@+ *-(\d+)(?:,(\d+))? +\+\d+(?:,(\d+))?/;
/** The patch format that OpenAI's models are trained on, and fall back to. It takes in misspelt headers too. */
export const ENVELOPE_MARK = /^\*\*\* (?:(?:Begin|End) Patch|End of File|\w+ (?:File|to):)/i;
/** An item of a list in prose, unlike a changed line of a block comment. */
const BULLET = /^[-+] (?!\s|\*(?:[ /]|$))/;
/** Prose that starts with a sign: a tally of lines, a sentence about a flag, or a table's rule. */
const SIGNED_PROSE = /^[-+]\d+(?: ?[/,]? ?[-+−]\d+\b| lines?\b)|^--\w[\w-]* .*\.$|^-{3,} ?\|[-|: ]+$/;
/** Further than the context between two changes of one hunk. */
const LOOK_AHEAD = 8;

export interface Surroundings {
  /** The mark that opened the fence around the hunk, if it is in one. */
  fence: string | undefined;
  /** Whether it follows `*** Begin Patch`, and then whether `*** End Patch` is to come. */
  envelope: "closed" | "open" | undefined;
}

export function isAtPaths(answer: AnswerLines, ahead = 0): boolean {
  return answer.line(ahead).startsWith("--- ") && answer.line(ahead + 1).startsWith("+++ ");
}

/** Reads a hunk, with its `@@` lines if it has any. It may hold no change. */
export function readHunk(answer: AnswerLines, around: Surroundings): Hunk {
  while (!answer.isAtEnd && answer.line() === "" && !BULLET.test(answer.line(1))) answer.at += 1;
  const { promised, ...header } = readHeader(answer);
  const lines: HunkLine[] = [];
  let [counted, written] = [0, 0];
  for (; !answer.isAtEnd; answer.at += 1) {
    if (isAtHunkEnd(answer, around, counted < promised, promised > 0 && counted === promised)) break;
    const line = answer.content();
    const [kind] = line;
    const last = lines.at(-1);
    if (line.startsWith("\\ ")) {
      if (last) last.unterminated = true;
      continue;
    }
    // Anything else is context that has lost its leading space.
    const marked = kind === " " || kind === "-" || kind === "+";
    lines.push(marked ? { kind, text: line.slice(1) } : { kind: " ", text: line });
    counted += kind === "-" || kind === "+" ? 1 : 2;
    if (line !== "") written = lines.length;
  }
  const isShort = counted - 2 * (lines.length - written) < promised;
  if (answer.isAtEnd && (around.envelope === "open" || (around.fence && isShort))) {
    throw new DiffError("The diff is cut off in its last hunk. Give it whole.");
  }

  const endsFile = answer.line().startsWith("*** End of File");
  const end = lines.findLastIndex(({ kind, text }) => kind !== " " || text.trim() !== "") + 1;
  // Blank lines at its end may only set it off from what follows. They stay where nothing else places it.
  const needsBlanks = endsFile || lines.slice(0, end).every(({ kind }) => kind === "+");
  return { ...header, lines: lines.slice(0, needsBlanks ? written : end), endsFile };
}

/** `promised` is the header's two counts together. */
function readHeader(answer: AnswerLines): Pick<Hunk, "start" | "anchors"> & { promised: number } {
  const anchors: string[] = [];
  let numbers: RegExpExecArray | null = null;
  // OpenAI's format narrows a place with one header under another: a class, and then its method.
  for (; answer.line().startsWith("@@"); answer.at += 1) {
    const own = HUNK_NUMBERS.exec(answer.line());
    if (own) anchors.length = 0;
    numbers = own ?? numbers;
    const anchor = answer
      .line()
      .slice(own?.[0].length)
      .replace(/^[ .]*@@+(?: *\.{3} *@@)?/, "")
      .replace(/@@$/, "");
    if (/[\p{L}_$]/u.test(anchor)) anchors.push(anchor.trim());
  }
  if (!numbers) return { anchors, promised: 0 };
  const [first, oldCount, newCount] = [numbers[1], numbers[2] ?? 1, numbers[3] ?? 1];
  // A header that counts no old lines names the line before the hunk.
  const start = Math.max(0, Number(first) - (oldCount === "0" ? 0 : 1));
  return { anchors, start, promised: Number(oldCount) + Number(newCount) };
}

function isAtHunkEnd(
  answer: AnswerLines,
  { fence, envelope }: Surroundings,
  morePromised: boolean,
  isComplete: boolean,
): boolean {
  const line = answer.line();
  // Without the last test, these could be the removal of "-- x" and the addition of "++ y".
  if (isAtPaths(answer)) return answer.line(2).startsWith("@@") || /^--- (a\/|\/dev\/null)/.test(line);
  if (isHeader(line)) return true;
  if (envelope === "closed") return false;
  if (fence && line.startsWith(fence) && (isComplete || answer.line(1).trim() === "")) return true;
  if (line.startsWith("diff -") || line.startsWith(fence ?? "```")) return !changesFollow(answer);
  if (fence) return false;
  if (answer.isInMargin) return !changesFollow(answer);
  if (line === "") {
    const next = answer.line(-1) === "" && !isComplete ? "" : answer.nextText();
    if (!morePromised && SIGNED_PROSE.test(next)) return true;
    if (isComplete && /^[^-+\s\\]/.test(next)) return true;
    // Counts are often too low, so they alone cannot drop an added line.
    if (isComplete && /^\+(?: \p{L}|\w\S* .*\.$)/u.test(next)) {
      throw new DiffError(
        `It cannot be told whether "${oneLine(next, 80)}" is a line of the diff or a remark on it. Put the diff in a fence.`,
      );
    }
    const isList =
      answer.line(1).startsWith("- ") && BULLET.test(answer.line(1)) && !answer.line(2).startsWith("+");
    return isList && !morePromised && !changesFollow(answer);
  }
  return !/^[ +\\-]/.test(line) && !(morePromised && answer.line(-1) !== "") && !changesFollow(answer);
}

function isHeader(line: string): boolean {
  return /^(@@|diff --git )/.test(line) || ENVELOPE_MARK.test(line) || /^<{5,9} SEARCH\s*$/.test(line);
}

/** Whether changed lines come soon, with no header of their own. To end the hunk here would drop them. */
export function changesFollow(answer: AnswerLines): boolean {
  let isNewParagraph = false;
  for (let ahead = 0; ahead <= LOOK_AHEAD; ahead += 1) {
    const line = answer.line(ahead);
    // One space makes a line context. More may be the margin of another diff.
    const opening = line.replace(/^(?: {2}|\t)\s*/, "");
    if (isHeader(opening) || SEARCH.test(opening) || isAtPaths(answer, ahead)) return false;
    if (isNewParagraph && FENCE.test(line)) return false;
    if (/^[-+]/.test(line) && !BULLET.test(line) && !/^-{3,}\s*$|^--?> /.test(line)) return true;
    isNewParagraph ||= line === "" || line.endsWith(":");
  }
  return false;
}
