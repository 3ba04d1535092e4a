// No browser is at hand to measure text, so these widths are upper bounds for the usual sans-serif fonts.
import { printable } from "../../../text/printable.ts";

export const FONT_SIZE = 12;
export const LINE_HEIGHT = 15;

const EMS: [characters: RegExp, width: number][] = [
  [/[ijlIJ.,:;'| ]/, 0.34],
  [/[ftr()[\]/!-]/, 0.42],
  [/[mwMW@%]/, 1.02],
  [/[a-z\d_$]/, 0.64],
  [/[A-Z]/, 0.79],
  [/[ -~]/, 0.85],
  [/\p{Extended_Pictographic}/u, 1.4],
];
const ANY_OTHER = 1.05;

const emsOf = (character: string): number => EMS.find(([kind]) => kind.test(character))?.[1] ?? ANY_OTHER;
const ASCII_EMS = Array.from({ length: 128 }, (_, code) => emsOf(String.fromCharCode(code)));

export function textWidth(text: string): number {
  let ems = 0;
  for (const character of text) ems += ASCII_EMS[character.charCodeAt(0)] ?? emsOf(character);
  return ems * FONT_SIZE;
}

/** One line of characters that XML allows. */
export function plainLine(text: string): string {
  return printable(text.replace(/\s+/g, " ").trim()).replace(/[\p{Surrogate}\ufffe\uffff]/gu, "\ufffd");
}

/** The parts between which a line may break, each with the space or hyphen that ends it. */
export function wordsIn(text: string): string[] {
  return plainLine(text).split(/(?<=[ /_-])/);
}

/** Lines no wider than `width`, broken between words where that is enough. What `most` lines do not hold is cut. */
export function wrapped(text: string, width: number, most = 3): string[] {
  const fits = (line: string): boolean => textWidth(line.trimEnd()) <= width;
  const pieces = wordsIn(text).flatMap((word) => (fits(word) ? [word] : Array.from(word)));
  const lines: string[] = [];
  for (const piece of pieces) {
    const last = lines.at(-1);
    if (last !== undefined && fits(last + piece)) lines[lines.length - 1] = last + piece;
    else lines.push(piece);
  }
  if (lines.length <= most) return lines.map((line) => line.trimEnd());
  // Names of models and of arms mostly differ at their ends.
  const end = Array.from(lines.slice(most - 1).join("")).slice(-width);
  while (end.length > 0 && !fits(`…${end.join("")}`)) end.shift();
  return [...lines.slice(0, most - 1), `…${end.join("")}`].map((line) => line.trimEnd());
}
