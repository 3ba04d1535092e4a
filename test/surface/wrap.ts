const WIDTH = 110;

/** Joins `items` with spaces, and goes on in an indented line when one is full. It never splits an item. */
export function wrap([first = "", ...items]: string[], indent = "    "): string {
  const lines = [first];
  for (const item of items) {
    const joined = `${lines.at(-1)} ${item}`;
    if (joined.length <= WIDTH) lines[lines.length - 1] = joined;
    else lines.push(indent + item);
  }
  return lines.join("\n");
}

/** `head`, then the items with commas between them. */
export function wrapList(head: string, items: string[], indent?: string): string {
  return wrap([head, ...items.map((item, place) => (place < items.length - 1 ? `${item},` : item))], indent);
}
