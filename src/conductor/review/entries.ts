import { type ParseError, parse } from "jsonc-parser";

/** An object from a reply, with its keys in lower case and without spaces, dashes or underscores. */
export type Entry = Record<string, unknown>;

const DEEPEST_WRAPPER = 4;
const DEEPEST_JSON = 50;

/**
 * The entries that a reply lists in JSON, among prose and fences and inside wrappers. `list` matches the key of a list,
 * and `field` a key that marks an entry. Undefined if it has no list, or a broken one: a part must not pass for the whole.
 */
export function entriesIn(reply: string, list: RegExp, field: RegExp): unknown[] | undefined {
  // Among prose, `[]` is most likely code that is being discussed.
  if (/^(?:```\w*\s*)?\[\s*\](?:\s*```)?$/.test(reply.trim())) return [];
  const listsIn = (value: unknown, depth: number): unknown[][] => {
    if (typeof value !== "object" || value === null || depth > DEEPEST_WRAPPER) return [];
    if (Array.isArray(value)) {
      const inner = value.map((each) => listsIn(each, depth + 1));
      if (inner.every(({ length }) => length === 0)) return [];
      // What stands beside entries is one too, however unfit.
      return inner.flatMap((lists, at) => (lists.length > 0 ? lists : [[plain(value[at])]]));
    }
    const fields = Object.entries(plain(value) as Entry);
    const named = fields.flatMap(([key, each]) =>
      list.test(key) && Array.isArray(each) ? [each.map(plain)] : [],
    );
    if (named.length > 0) return named;
    if (fields.some(([key]) => field.test(key))) return [[plain(value)]];
    return fields.flatMap(([, each]) => listsIn(each, depth + 1));
  };

  const lists: unknown[][] = [];
  const opening = /\{\s*"|\[\s*\{\s*"/g;
  for (let match = opening.exec(reply); match; match = opening.exec(reply)) {
    const { value, end } = valueAt(reply, match.index);
    if (value === undefined) {
      const keys = [...reply.slice(match.index, end).matchAll(/"(\w{1,20})"\s*:/g)];
      if (keys.some(([, key = ""]) => [list, field].some((each) => each.test(plainKey(key)))))
        return undefined;
    }
    for (const each of listsIn(value, 0)) lists.push(each);
    opening.lastIndex = end;
  }
  return lists.length > 0 ? lists.flat() : undefined;
}

/** Reads up to the bracket that closes the one at `start`. It forgives trailing commas, and line breaks in strings. */
function valueAt(text: string, start: number): { value?: unknown; end: number } {
  let [json, depth, isInString] = ["", 0, false];
  for (let at = start; at < text.length; at++) {
    const character = text.charAt(at);
    if (isInString && character === "\\") json += character + text.charAt(++at);
    else json += isInString && character < " " ? JSON.stringify(character).slice(1, -1) : character;
    if (character === '"') isInString = !isInString;
    if (isInString) continue;
    if ("{[".includes(character) && ++depth > DEEPEST_JSON) break;
    if (!"}]".includes(character) || --depth > 0) continue;
    const faults: ParseError[] = [];
    const value: unknown = parse(json, faults, { allowTrailingComma: true });
    return { value: faults.length > 0 ? undefined : value, end: at + 1 };
  }
  return { end: text.length };
}

function plain(value: unknown): unknown {
  if (typeof value !== "object" || value === null || Array.isArray(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, each]) => [plainKey(key), each]));
}

function plainKey(key: string): string {
  return key.toLowerCase().replace(/[\s_-]/g, "");
}
