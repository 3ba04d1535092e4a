/** At most `length` characters on one line, for labels and quoted errors. */
export function oneLine(text: string, length: number): string {
  const flat = text
    .slice(0, length * 8)
    .replace(/\s+/g, " ")
    .trim();
  return flat.length <= length ? flat : `${wholeCharacters(flat.slice(0, length - 1))}…`;
}

/** Keeps about `length` characters from the two ends, and says in the text how much is gone. */
export function cutMiddle(text: string, length: number): string {
  if (text.length <= length) return text;
  const half = Math.floor(length / 2);
  const head = wholeCharacters(text.slice(0, half));
  const tail = wholeCharacters(text.slice(text.length - half));
  return `${head}\n[… ${text.length - head.length - tail.length} characters left out …]\n${tail}`;
}

/** Drops half of a surrogate pair at either end, which some APIs refuse. */
function wholeCharacters(text: string): string {
  return text.replace(/^[\udc00-\udfff]|[\ud800-\udbff]$/g, "");
}

/** The longest that any text may be if all must fit in `room`. Short texts leave their share to the others. */
export function fairShare(lengths: readonly number[], room: number): number {
  let left = room;
  for (const [index, length] of lengths.toSorted((a, b) => a - b).entries()) {
    const share = Math.floor(left / (lengths.length - index));
    if (length > share) return share;
    left -= length;
  }
  return Infinity;
}
