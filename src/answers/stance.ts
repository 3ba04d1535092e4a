import { NOT, OR } from "./languages.ts";

const ADVERB = "(?:(?:[a-z]+ly|also|thus|therefore|just|still|almost|most|sicher) ){0,2}";
const DENIAL = new RegExp(
  `^[*_]{0,2}${ADVERB}(?=[^A-Z])${NOT}|^[*_]{0,2}NOT\\b|^\\S{1,20} ?(?=[^ -~])${NOT}`,
  "u",
);
const CORRECTION =
  /(?:[,;.:—] ?| )(?:but(?: rather)?|rather|sondern|mais|sino|it is|it's)(?: actually| instead)? (.+)|而是(.+)/i;

/** Whether the words after "the answer is" say what it is not. "Not guilty", with its capital, is an answer. */
export function isDenial(stated: string): boolean {
  return DENIAL.test(stated);
}

/** The 6 of "not 5 but 6". */
export function correctionIn(denial: string): string | undefined {
  return CORRECTION.exec(denial)?.slice(1).find(Boolean);
}

const I_HOLD = String.raw`(?:I(?:['’]d|['’]ll|['’]m| would| will| am)?|we) ${ADVERB}(?:think|believe|guess|suspect|reckon|say|conclude|choose|pick|select|go(?:ing)? (?:with|for)|lean(?:ing)? towards?|(?:quite |pretty )?(?:sure|certain|confident))(?: that)?`;
const IT_IS = `(?:it|that|this|the (?:right|correct|best) (?:one|option|choice)|my (?:best )?(?:guess|choice|pick))(?:['’]s| ${ADVERB}(?:is|(?:must|should|would) be|(?:has|seems|appears) to be)) ${ADVERB}`;
const LEAD_IN = new RegExp(
  `^(?:(?:well|so|hmm|overall|in my (?:opinion|view)|on balance),? )?(?:${I_HOLD} )?(?:${IT_IS})?`,
  "i",
);

/** The D of "I think it is D". What is left may still be a hedge or a denial. */
export function withoutLeadIn(stated: string): string {
  return stated.replace(LEAD_IN, "");
}

const OPINION = new RegExp(
  `^(?:(?:well|so|hmm|overall|on balance), )?(?:in my (?:opinion|view),? |${I_HOLD} )(?:${IT_IS})?`,
  "i",
);

/** As `withoutLeadIn`, for an answer in words, which may itself begin with "well" or "this is". */
export function withoutOpinion(stated: string): string {
  return stated.replace(OPINION, "");
}

/** The words that lead from one candidate to a rival: "or", "or maybe", "but it could be". */
export const RIVAL = `(?:${OR}(?:,? (?:maybe|perhaps|possibly|else|alternatively|even|it (?:could|might|may) be),?)?|\\b(?:(?:but|although|though),? )?(?:(?:it )?(?:could|might|may)(?: also| well| equally)? be|maybe|perhaps|possibly|otherwise))`;

const OFFERS_RIVAL = new RegExp(`\\S[\\s(]*${RIVAL}\\s*\\S`, "iu");

/** Whether a stated answer goes on to offer another. */
export function isHedge(stated: string): boolean {
  return OFFERS_RIVAL.test(stated);
}

/** The word, unless it is in "no doubt" or "without doubt". */
export const DOUBTS = String.raw`(?<!\bno |\bwithout (?:a )?)\bdoubt`;

const FILLER =
  "(?:think|believe|say|that|the|answer|it|it's|is|be|to|equal|really|actually|possibly|option|choice|choose|pick)";
const DENIED_BEFORE = new RegExp(
  `(?:${NOT}|\\b(?:rul(?:es?|ed|ing) out|(?:eliminat|exclud)(?:e[sd]?|ing)|discard|reject|avoid|(?:wrong|incorrect) answer|(?:if|whether) the answer|rather than|instead of|other than|anything but|except|unlikely|${DOUBTS}|(?:more|less|greater|fewer) than)|≠|\\\\neq?)(?:[ *_]+${FILLER}){0,5}(?:[\\s*_$(]|\\\\[([])*$`,
  "iu",
);
const DENIED_AFTER = new RegExp(
  `^[*_$) ]*(?:(?:is|would be|seems|looks|must be|can be) ${ADVERB}(?:wrong|incorrect|(?<=ly )false|a distractor|impossible|ruled out|eliminated|excluded|out|too \\w+|not (?:correct|right|it|the (?:\\w+ )?answer))|(?:isn['’]t|can(?:not|['’]t) be) (?:correct|right|it|the (?:\\w+ )?answer)|fails\\b|does(?:n['’]t| not) (?:fit|work)|\\?|değil|ist (?:falsch|nicht richtig)|(?![ -~]|[不并])[가이]? ?(?=[^ -~])${NOT})`,
  "iu",
);

/** Whether the words on either side of a candidate, which runs from `start` to `end` in `text`, reject it. */
export function isRejected(text: string, start: number, end: number): boolean {
  return (
    DENIED_BEFORE.test(text.slice(Math.max(start - 70, 0), start)) ||
    DENIED_AFTER.test(text.slice(end, end + 70))
  );
}

const QUALIFIED_BEFORE =
  /(?:^|answer is )(?:at (?:least|most)|over|under|above|below|up to|different from|twice|(?:half|a multiple|the (?:square|cube)(?: root)?) of)(?:[\s*$]|\\\()*$/i;
const QUALIFIED_AFTER =
  /^[*$ ]*(?:\\text\{ ?)?(?:or (?:more|less|fewer|higher|lower)|and (?:a|one|two|three)[ -](?:half|third|quarter)|squared|cubed|factorial|halves|thirds|fourths|fifths)/;

/** Whether the words around a value make it a bound or an operand, as in "at least 5" and "5 squared". */
export function isQualified(text: string, start: number, end: number): boolean {
  return (
    QUALIFIED_BEFORE.test(text.slice(Math.max(start - 70, 0), start)) ||
    QUALIFIED_AFTER.test(text.slice(end, end + 70))
  );
}
