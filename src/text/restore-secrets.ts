export const HIDDEN = "[hidden key]";

export interface HiddenText {
  text: string;
  /** What each placeholder stands for, in order. One that the text really held stands for itself. */
  values: readonly string[];
}

/** The places of each line. Indentation and line breaks are no part of what a line is. */
type Places = Map<string, number[]>;

export function countHidden(text: string): number {
  return text.split(HIDDEN).length - 1;
}

/** Gives each placeholder the next of `values`. */
export function fillHidden(text: string, values: readonly string[]): string {
  let next = 0;
  return text.replaceAll(HIDDEN, () => values[next++] ?? HIDDEN);
}

/** Puts the values of `original` into a text that was made from it. Throws where one could land in the wrong place. */
export function restoreValues(edited: string, original: HiddenText): string {
  if (!edited.includes(HIDDEN)) return edited;
  const [only, ...others] = new Set(original.values);
  if (only === undefined) {
    throw new Error(
      `${HIDDEN} stands for a secret that you are not shown, and this file holds none to put in its place. Leave the secret in the file that has it, or write a made-up value.`,
    );
  }
  if (others.length === 0) return edited.replaceAll(HIDDEN, () => only);

  const [before, after] = [original.text.split("\n"), edited.split("\n")];
  let next = 0;
  const values = before.map((line) => original.values.slice(next, (next += countHidden(line))));
  const sources = sourcesOf(before, after, values);
  return after
    .map((line, at) => {
      if (!line.includes(HIDDEN)) return line;
      const found = values[sources.get(at) ?? -1];
      if (found) return fillHidden(line, found);
      throw new Error(
        `There are several secrets, each shown as ${HIDDEN}, and it is not clear which one is meant in: ${line.trim().slice(0, 200)}\nMake small edits that replace only the text beside a ${HIDDEN}, or one of them at a time.`,
      );
    })
    .join("\n");
}

/** For each edited line with a placeholder, the original line that it surely is. */
function sourcesOf(before: string[], after: string[], values: (readonly string[])[]): Map<number, number> {
  const [old, now] = [placesOf(before), placesOf(after)];
  const landmarks = [...old].flatMap(([line, [from, again]]): [number, number][] => {
    const [to, twice] = now.get(line) ?? [];
    return line && from !== undefined && to !== undefined && (again ?? twice) === undefined
      ? [[from, to]]
      : [];
  });
  const sources = new Map<number, number>();
  for (const [line, places] of now) {
    const twins = line.includes(HIDDEN) ? old.get(line) : undefined;
    if (!twins) continue;
    const areSame = new Set(twins.map((at) => values[at]?.join("\n"))).size === 1;
    // Lines that look alike are told apart by their order, unless other lines have moved past them.
    const areInOrder = (): boolean =>
      twins.length === places.length &&
      landmarks.every(([from, to]) => rank(twins, from) === rank(places, to));
    if (!areSame && !areInOrder()) continue;
    for (const [nth, at] of places.entries()) sources.set(at, twins[areSame ? 0 : nth] ?? -1);
  }

  // One line has gone, and one has come in its place.
  const [from, ...alsoGone] = missingFrom(now, before);
  const [to, ...alsoCome] = missingFrom(old, after);
  if (from === undefined || to === undefined || alsoGone.length + alsoCome.length > 0) return sources;
  const isInPlace = [-1, 1].some((step) => before[from + step]?.trim() === after[to + step]?.trim());
  if (isInPlace && values[from]?.length === 1 && countHidden(after[to] ?? "") === 1) sources.set(to, from);
  return sources;
}

function placesOf(lines: readonly string[]): Places {
  const places: Places = new Map();
  for (const [at, line] of lines.entries()) {
    const known = places.get(line.trim());
    if (known) known.push(at);
    else places.set(line.trim(), [at]);
  }
  return places;
}

function missingFrom(places: Places, lines: readonly string[]): number[] {
  return lines.flatMap((line, at) => (line.includes(HIDDEN) && !places.has(line.trim()) ? [at] : []));
}

/** How many of the sorted `places` lie before `line`. */
function rank(places: readonly number[], line: number): number {
  let [low, high] = [0, places.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((places[middle] ?? 0) < line) low = middle + 1;
    else high = middle;
  }
  return low;
}
