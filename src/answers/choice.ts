import { AND, asciiDigits } from "./languages.ts";
import { isRejected, RIVAL, withoutLeadIn } from "./stance.ts";
import { bare, denies, finalStatement, type Statement, statementsOf, takesBack } from "./statement.ts";

/** The text of each option of a multiple-choice question, by its letter. */
export type Options = ReadonlyMap<string, string>;

const OPTION_ON_ITS_LINE =
  /^[ \t*-]{0,4}\(?([A-Z])(?:[.):]\*{0,2}(?:[^\S\n]|(?=[\u3000-\uffff]))|[．、）：])/gm;
const OPTION_IN_A_LINE = /(?<=^|\s)(?:\\textbf\{)?\(?([A-Z])\)[ }]/g;

/** Empty unless the task lists options lettered from A. Of several such lists the last counts. */
export function optionsOf(task: string): Options {
  const onLines = listedOptions(task, OPTION_ON_ITS_LINE);
  if (onLines.size >= 2) return onLines;
  const inLine = listedOptions(task, OPTION_IN_A_LINE);
  return inLine.size >= 3 ? inLine : new Map();
}

function listedOptions(task: string, label: RegExp): Options {
  let labels: RegExpExecArray[] = [];
  for (const match of task.matchAll(label)) {
    if (match[1] === "A") labels = [match];
    else if (match[1] === letterAt(labels.length)) labels.push(match);
  }
  return new Map(
    labels.map((match, position) => {
      const text = task.slice(match.index + match[0].length, labels[position + 1]?.index);
      return [letterAt(position), text.split("\n", 1)[0]?.trim() ?? ""];
    }),
  );
}

export function letterAt(position: number): string {
  return String.fromCharCode(65 + position);
}

const OPTION_WORD =
  "(?:(?:[Tt]he |[Ll]a |[Dd]ie |a |l['’])?(?:[Oo]ption|[Cc]hoice|[Ll]etter|opción|opção|opzione|letra|alternativa|вариант|pilihan|विकल्प) |la |选项 ?|ข้อ ?)";
// "A" and "I" also start sentences, so before a word they count only if that word cannot follow them in English.
const LEADING_LETTER = new RegExp(
  String.raw`^(?:[Ee]ither |(?:[Mm]ost )?(?:[Pp]robab|[Ll]ike|[Cc]lear|[Dd]efinite)ly )?${OPTION_WORD}?[([]?(?:([B-HJ-Z])(?![\w'’^-])|([AI])(?![\w'’^-]| (?!because|since|as |ist? |est? |or |oder |ou? |and )[a-z])|([a-z])(?:[)\]]|\.?$))`,
);
/** A letter that names an option: in brackets, after the word for one, or before the end of its clause. */
const NAMED_LETTER = String.raw`(?:\(([A-Z])\)|${OPTION_WORD}\(?([A-Z])\b|([A-Z])(?=$|[.,;:)\]!?]|[^ -~]| (?:is|or|and|instead|too)\b))`;
const RIVAL_LETTER = new RegExp(
  String.raw`^[\s,.;(]*(?:(?:${RIVAL}|(?<!, )${AND}|[/&、]|(?<=[,;])(?= ?\(?[A-Z]\)?(?:$|[.,\]]| or | and ))|(?<=^ )(?=[A-Z]$))\s*)${NAMED_LETTER}`,
  "u",
);
/** The "so D" of "C is too small, so D". The letter ends its sentence, unlike in "so D is wrong". */
const SECOND_THOUGHT = new RegExp(
  String.raw`\b(?:[Ss]o|[Tt]hus|[Tt]herefore|[Hh]ence|leaving|leaves|[Aa]ctually|[Nn]o(?=,)|[Ww]ait|I mean|[Ii]t(?: is|'s| must be| has to be)|(?:right|correct) (?:one|option|choice) is|I (?:choose|pick)|also|donc)[,:]? ${OPTION_WORD}?\(?([A-Z])\)?(?: instead)?(?:[.!]|$)`,
  "g",
);
/** The "which leaves D" of a statement that opens with its reasons. */
const INFERENCE =
  /(?<=[,;.:—] ?|\band )(?:(?:which|that|this) (?:only )?(?:leaves(?: us with)?|gives|means)|leaving(?: us with)?|so|thus|therefore|hence),? (?:only |just )?/gi;
const CORRECTED = /[;,.] (?:but )?\(?([A-Z])\)? is (?:right|correct)\b/;
const ENDS_A_CLAIM =
  /^(?:$| ?[.,;:!()—]| - | (?:because|since|as|here|remains|fits|is (?:the (?:\w+ )?(?:answer|one|option|choice)|right|correct|best|left))\b)/i;
const CONDITIONAL = /^ if .{1,100}\b(?:otherwise|else),? \(?[A-Z]\b/;
const MENTIONED_LETTER = new RegExp(
  [
    /(?<!\w)\(([A-Z])\)/,
    /\b(?:[Oo]ption|[Cc]hoice) \*{0,2}([A-Z])\b/,
    /(?:(?:option|choice|Lösung|opción|opção|alternativa)(?: correc?ta)? (?:ist?|es|é) |选项是 ?)\*{0,2}([A-Z])(?=[*.。]|$)/,
    // A last line that is only a letter, or a label in any language and a letter.
    /(?<=\n[*#]{0,3}(?:[^\s:：]{1,20} ?[:：][* ]{0,5})?)([A-Z])(?=[*.。]{0,3}\s*$)/,
  ]
    .map((form) => form.source)
    .join("|"),
  "g",
);
const LETTERED_LINE = /^[ *-]{0,4}([A-Z])[.)][ *]/gm;
const CONCLUSION_LENGTH = 1500;
/** As MMMLU's replies letter the four options. */
const FOREIGN_LETTERS = ["أبجد", "অবডঢ"];
const HEDGED = "hedged";

/** The letter that a reply chose. Where `options` is empty, any letter will do. */
export function readChoice(reply: string, options: Options): string | undefined {
  const isOffered = (letter: string): boolean => options.size === 0 || options.has(letter);
  const short = reply.length <= 200 && statementsOf(reply).next().done ? finalStatement(reply) : undefined;
  let denial: Statement | undefined;
  let last: Statement | undefined;
  for (const statement of short ? [short] : statementsOf(reply)) {
    last ??= statement;
    const letter = statedLetter(bare(statement), options);
    if (letter === HEDGED || (letter && denial && takesBack(denial, { ...statement, text: letter })))
      return undefined;
    if (letter && isOffered(letter)) return letter;
    if (denies(statement)) denial ??= statement;
  }
  const inferred = last && inferredLetter(unadorned(bare(last)), options);
  if (inferred === HEDGED) return undefined;
  if (inferred && isOffered(inferred)) return inferred;
  const concluded = concludedLetter(reply.slice(-CONCLUSION_LENGTH), options, isOffered);
  return concluded === HEDGED ? undefined : (concluded ?? openingLetter(reply, isOffered));
}

const ASKS_FOR_SEVERAL = /\b(?:select|choose|mark|check) all that apply\b/i;

/** Whether several of a task's options may be right at once. */
export function asksForSeveral(task: string): boolean {
  return ASKS_FOR_SEVERAL.test(task);
}

const BETWEEN_LETTERS = new RegExp(String.raw`${AND}|${OPTION_WORD}|[Oo]ptions|[\s,;、，&()[\]']`, "gu");

/** "ABD" for "A, B and D". Undefined unless the text is only letters of options, each given once. */
export function lettersIn(text: string, options: Options): string | undefined {
  const letters = text.replace(BETWEEN_LETTERS, "").split("").sort();
  const areOptions = letters.every((letter, at) => options.has(letter) && letter !== letters[at - 1]);
  return letters.length > 0 && areOptions ? letters.join("") : undefined;
}

/** All the letters that a reply chose, in order, where several may be right. */
export function readChoices(reply: string, options: Options): string | undefined {
  const statement = finalStatement(reply);
  const said = statement && bare({ ...statement, text: unadorned(statement.text) });
  const letters = [...options].reduce(
    (text, [letter, option]) =>
      [`. ${option}`, `) ${option}`, ` (${option})`, `: ${option}`].reduce(
        (rest, form) => rest.replace(letter + form, letter),
        text,
      ),
    said ?? "",
  );
  const [list = ""] = withoutLeadIn(letters).split(/[.。]|,? (?:because|since|are)\b/, 1);
  return lettersIn(list, options) ?? readChoice(reply, options);
}

function statedLetter(statement: string, options: Options): string | undefined {
  const text = unadorned(asciiDigits(statement)).replace(/(?<=^\(?)[أبجدঅবডঢ](?=$|[).])/, (letter) =>
    letterAt(Math.max(...FOREIGN_LETTERS.map((letters) => letters.indexOf(letter)))),
  );
  const claim = withoutLeadIn(text);
  return openingChoice(text, options) ?? (claim === text ? undefined : claimedChoice(claim, options));
}

/** Only for a reply that states no letter outright, since explanations reason about the other options in the same words. */
function inferredLetter(text: string, options: Options): string | undefined {
  const inference = [...text.matchAll(INFERENCE)].at(-1);
  if (!inference || /\b(?:if|unless|suppose)\b/i.test(text)) return undefined;
  const claim = withoutLeadIn(text.slice(inference.index + inference[0].length));
  return /\b(?:but|however|though|although|cannot)\b/i.test(claim)
    ? undefined
    : claimedChoice(claim, options);
}

/** Within a sentence a letter may be its subject, as in "so D has a larger radius", and then it is not chosen. */
function claimedChoice(claim: string, options: Options): string | undefined {
  const end = LEADING_LETTER.exec(claim)?.[0].length;
  const choice = openingChoice(claim, options);
  if (end === undefined || choice === undefined || choice === HEDGED) return choice;
  return ENDS_A_CLAIM.test(afterOption(claim.slice(end), options.get(choice))) ? choice : undefined;
}

function openingChoice(text: string, options: Options): string | undefined {
  const match = LEADING_LETTER.exec(text);
  const letter = (match?.[1] ?? match?.[2] ?? match?.[3])?.toUpperCase();
  if (letter && options.has(letter) && /^\W?\w\W?$/.test(text)) return letter;
  const named = [...options].filter(([, option]) => sameWords(unadorned(option), text));
  if (named.length === 1) return named[0]?.[0];
  if (!match || !letter) return undefined;
  const rest = afterOption(text.slice(match[0].length), options.get(letter));
  const rival = RIVAL_LETTER.exec(rest)?.slice(1).find(Boolean);
  if (rival && rival !== letter) return HEDGED;
  if (rest.startsWith("/")) return undefined;
  const [thought] = [...rest.matchAll(SECOND_THOUGHT)].reverse();
  // Further on, the explanation may speak of a vitamin C or a point D.
  const second = thought && thought.index < 100 ? thought[1] : undefined;
  if (second) return second;
  if (isRejected(` ${rest}`, 0, 1)) return CORRECTED.exec(rest)?.[1] ?? HEDGED;
  return CONDITIONAL.test(rest) ? HEDGED : letter;
}

/** What follows an option's letter, without the option's own text. */
function afterOption(rest: string, option = ""): string {
  const text = unadorned(option).replace(/\.$/, "");
  const start = /^[)\].:]*\s*\(?/.exec(rest)?.[0].length ?? 0;
  const isRepeated =
    text !== "" && rest.slice(start, start + text.length).toLowerCase() === text.toLowerCase();
  return rest.slice(isRepeated ? start + text.length : 0).replace(/^[)\]]/, "");
}

function unadorned(text: string): string {
  return text.replace(/\\(?:text|textbf|mathbf|mathrm|boxed)\b|\\[()[\]]|[*${}"`]/g, "").trim();
}

function sameWords(option: string, text: string): boolean {
  return text !== "" && option.replace(/\.$/, "").toLowerCase() === text.toLowerCase();
}

interface LetterMention {
  letter: string;
  index: number;
  end: number;
}

/** A reply that lists or reviews the options in order has not chosen the last of them. */
function outsideLists(
  mentions: LetterMention[],
  areItems: (named: LetterMention, next: LetterMention) => boolean,
): LetterMention[] {
  const areListed = (named: LetterMention | undefined, next: LetterMention | undefined): boolean =>
    named !== undefined && next?.letter === letterAfter(named.letter) && areItems(named, next);
  return mentions.filter(
    (named, at) => !areListed(mentions[at - 1], named) && !areListed(named, mentions[at + 1]),
  );
}

function letterAfter(letter: string): string {
  return String.fromCharCode(letter.charCodeAt(0) + 1);
}

/** With no statement, the letter that the reply names last and does not reject. */
function concludedLetter(
  ending: string,
  options: Options,
  isOffered: (letter: string) => boolean,
): string | undefined {
  const mentionsOf = (pattern: RegExp): LetterMention[] =>
    [...ending.matchAll(pattern)]
      .map((match) => ({
        letter: match.slice(1).find(Boolean) ?? "",
        index: match.index,
        end: match.index + match[0].length,
      }))
      .filter(({ letter }) => isOffered(letter));
  const isListItem = (named: LetterMention, next: LetterMention): boolean =>
    /(?:^|\n)[ *-]{0,4}$/.test(ending.slice(Math.max(next.index - 5, 0), next.index)) ||
    afterOption(ending.slice(named.end, next.index), options.get(named.letter)).trim() === "";
  const mentions = outsideLists(mentionsOf(MENTIONED_LETTER), isListItem);
  const rejected = new Set(
    mentions.filter(({ index, end }) => isRejected(ending, index, end)).map(({ letter }) => letter),
  );
  const [mention, before] = mentions.filter(({ letter }) => !rejected.has(letter)).reverse();
  const hasRival = (named: LetterMention | undefined): boolean =>
    named !== undefined &&
    RIVAL_LETTER.test(afterOption(unadorned(ending.slice(named.end)), options.get(named.letter)));
  if (hasRival(mention) || (before?.letter !== mention?.letter && hasRival(before))) return HEDGED;
  const line = outsideLists(mentionsOf(LETTERED_LINE), () => true).findLast(
    ({ letter }) => !rejected.has(letter),
  );
  if (!line || !mention) return (mention ?? line)?.letter;
  // A lettered line right after a colon is a conclusion. Any other is likely part of a review of all options.
  const concludes = line.index > mention.index && ending.slice(0, line.index).trimEnd().endsWith(":");
  return concludes ? line.letter : mention.letter;
}

/** Some models answer first and explain afterwards. */
function openingLetter(reply: string, isOffered: (letter: string) => boolean): string | undefined {
  const letter = /^\(?([A-Z])(?:[.):]\s|\r?\n)/.exec(unadorned(reply.slice(0, 20)))?.[1];
  if (!letter || !isOffered(letter)) return undefined;
  const startsList = new RegExp(`\\n[ *(]{0,4}${letterAfter(letter)}[.):]`).test(reply);
  return startsList ? undefined : letter;
}
