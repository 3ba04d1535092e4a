import { type Literal, readList } from "./list-literal.ts";
import { withPlainSpaces } from "./odd-spaces.ts";

export const LIST_NAMES = ["model_id", "subtasks", "access_list"] as const;
export type ListName = (typeof LIST_NAMES)[number];

interface FoundList<Name = ListName> {
  name: Name;
  items: Literal[];
  start: number;
  end: number;
}

const LABEL =
  /(?<![a-z\d])(?:(model\\?[_ -]?ids?)|(sub[_ -]?tasks?)|access\\?[_ -]?lists?)["'”*_`]{0,4}[ \t]{0,40}[:=][*`\s]{0,80}(?:(?:python|json)\s{1,40})?\[/gi;

const OPTIONAL_NAMES = ["files", "start_from"] as const;
type OptionalName = (typeof OPTIONAL_NAMES)[number];
const OPTIONAL_LABEL = /^(?:[^a-z\d#]|#.*\n)*(?:(files)|start\\?[_ -]?from)["'”*_`]{0,4}[ \t]*[:=][*`\s]*\[/i;
const NEAR = 200;

/** The three lists of the last complete plan in `text`, or else the names of those that cannot be read. */
export function findLists(
  text: string,
):
  | { lists: Record<ListName, Literal[]> & Partial<Record<OptionalName, Literal[]>>; start: number }
  | { missing: ListName[] } {
  const found = scan(text);
  const trio = lastTrio(found);
  const [modelIds, subtasks, access] = LIST_NAMES.map(
    (name) => trio?.find((list) => list.name === name)?.items,
  );
  if (trio?.[0] && modelIds && subtasks && access) {
    const beside = listsBeside(text, trio);
    const optional = Object.fromEntries(beside.toReversed().map(({ name, items }) => [name, items]));
    const lists = { model_id: modelIds, subtasks, access_list: access, ...optional };
    return { lists, start: Math.min(trio[0].start, ...beside.map(({ start }) => start)) };
  }
  return { missing: LIST_NAMES.filter((name) => !found.slice(-2).some((list) => list.name === name)) };
}

/** The optional lists. Their names are common words, so they count only right beside or among the other three. */
function listsBeside(text: string, trio: readonly FoundList[]): FoundList<OptionalName>[] {
  const found: FoundList<OptionalName>[] = [];
  const addAt = (source: string, start: number): FoundList<OptionalName> | undefined => {
    const label = start < 0 ? null : OPTIONAL_LABEL.exec(withPlainSpaces(source.slice(start, start + NEAR)));
    const list = label && readList(source, start + label[0].length - 1);
    if (!list?.value || (source !== text && source.length - list.end >= 20)) return undefined;
    found.push({ name: label?.[1] ? "files" : "start_from", items: list.value, start, end: list.end });
    return found.at(-1);
  };
  const addBefore = (end: number): FoundList<OptionalName> | undefined => {
    const before = text.slice(0, end);
    const plain = withPlainSpaces(before);
    return addAt(before, plain.lastIndexOf("files")) ?? addAt(before, plain.lastIndexOf("start_from"));
  };
  for (const { end } of trio) addAt(text, addAt(text, end)?.end ?? -1);
  addBefore(addBefore(trio[0]?.start ?? 0)?.start ?? 0);
  return found;
}

function scan(text: string): FoundList[] {
  const found: FoundList[] = [];
  // A stray quote in prose can swallow the real plan, so a failed list is read again from just inside it.
  // The allowance keeps that linear.
  let rereadAllowance = 4 * text.length;
  const plain = withPlainSpaces(text);
  LABEL.lastIndex = 0;
  for (let label = LABEL.exec(plain); label; label = LABEL.exec(plain)) {
    const { value, end } = readList(text, LABEL.lastIndex - 1);
    if (value) {
      const name = label[1] ? "model_id" : label[2] ? "subtasks" : "access_list";
      found.push({ name, items: value, start: label.index, end });
    } else {
      rereadAllowance -= end - label.index;
    }
    if (value || rereadAllowance < 0) LABEL.lastIndex = Math.max(end, LABEL.lastIndex);
  }
  return found;
}

/** Three neighbours with three names. The end of one plan and the start of a broken one must not pass as such. */
function lastTrio(found: readonly FoundList[]): FoundList[] | undefined {
  const trioEndingAt = (last: number): FoundList[] | undefined => {
    const trio = found.slice(Math.max(0, last - 2), last + 1);
    return new Set(trio.map((list) => list.name)).size === 3 ? trio : undefined;
  };
  const last = found.findLastIndex((_, index) => trioEndingAt(index));
  if (last < 0) return undefined;
  const overlapping = [last, last - 1, last - 2].map(trioEndingAt).filter((trio) => trio !== undefined);
  const isUnusual = (trio: FoundList[]): number => Number(trio[0]?.name !== "model_id");
  if (overlapping[0] && !isUnusual(overlapping[0])) return overlapping[0];
  return overlapping.sort((a, b) => textBetween(a) - textBetween(b) || isUnusual(a) - isUnusual(b))[0];
}

function textBetween(trio: readonly FoundList[]): number {
  return trio.reduce((sum, list, index) => sum + list.start - (trio[index - 1]?.end ?? list.start), 0);
}
