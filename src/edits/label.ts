// The prose above a block, or above a hunk with no header, which may name its file.
const LONGEST_LABEL = 1000;
const PATH = /^[^\s:]*(?:\.\p{L}\w*|\/[^\s/]+)$|^\p{Lu}\w*file$/u;
/** Unlike `os.path` and `and/or`, these are files wherever they stand. */
const FILE =
  /.\.(?:py|[cm]?[jt]sx?|json|md|rst|txt|go|rs|java|kt|swift|[ch](?:pp)?|cs|rb|php|sh|sql|ya?ml|toml|ini|cfg|xml|html|s?css|vue|[ct]sv)$|^\p{Lu}[a-z]+file$/u;
const PRODUCT = /^(?:Node|Next|Nuxt|Vue|React|Express|Three|D3|Chart)\.js$/;
/** As `NOTICE` and `LICENSE-MIT`. */
const CAPITALS = /^(?!NOTE$|IMPORTANT$)\p{Lu}[\p{Lu}\d_-]{2,}$/u;
const LINKS = "now|then|next|also|and|finally|final|first|second|third|lastly|similarly|likewise|note";
const VERBS = "update|edit|modify|change|patch|fix|create|add|apply|put|replace|remove|rename";
/** All that may stand before the path in a label. */
const LEAD = new RegExp(
  `^(?:(?:${LINKS}|${VERBS}|step|\\d+|here|here's|let's|i'll|we'll|we|need|file (?:called|named)|is|are|the|an?|this|these|following|same|new|updated|corrected|file|filename|path|changes|diff|to|in|inside|for)[,:.]? +)*$`,
  "i",
);
/** As "Update the import in", with no clause that could be about another file. */
const ORDER = new RegExp(
  `^(?:(?:${LINKS}),? )*(?:${VERBS}) (?:(?!(?:as|like|that|which|so|since|because|of|to|from|\\w+ed|\\w+ing) )\\S+ ){1,5}in $`,
  "i",
);
/** As "the other file", unlike "the top of the file". */
const SOME_FILE = /(?<!\b(?:the|this|that|same|of) )\b(?:file|module)s?\b/i;
/** Under a label, these are that label's file. */
const LABELLED_FILE = /\b(?:new|existing|whole|entire|following) (?:file|module)\b/gi;
/** What may follow a label's path: "(new)", "- the caller", "In x, rename it" and "Update x to use it". `@@` is the path. */
const REMARK = /@@(?: \(.*\)$|: | [-–—] )|\bin @@, |\b(?:update|edit|modify) @@ (?:to|with|so) /i;

export interface Label {
  /** Undefined if the prose is no label, so that the last file goes on. */
  path?: string;
  mayCreate?: boolean;
  /** Its other words. If one of them is a file too, the label is in doubt. */
  others: string[];
}

/** Reads the lines of prose since the last change. Undefined if they may be a label that is not understood. */
export function readProse(prose: readonly string[], isFirst: boolean): Label | undefined {
  const labels = prose.map((line, at) => readLabel(line, at === prose.length - 1, isFirst));
  const at = labels.findLastIndex(Boolean);
  // Under a heading, what came before no longer counts. An item of a list is only one of several.
  const isClear = at === prose.length - 1 || /^\s*(?:#|\*\*|file|path)/i.test(prose[at] ?? "");
  const lines = isClear ? prose.slice(at) : prose;
  const label = labels[at];
  const unread = label ? prose.slice(at + 1) : prose;
  if (unread.some((line) => SOME_FILE.test(label ? line.replace(LABELLED_FILE, "") : line))) return undefined;
  const name = label?.path.includes(" ") ? label.path : undefined;
  const others = lines.flatMap((line) => wordsOf(name ? line.replace(name, "") : line));
  return { ...label, others: [...new Set(others)].filter((word) => word !== label?.path) };
}

export function isFileName(word: string): boolean {
  return FILE.test(word) && !PRODUCT.test(word);
}

function wordsOf(line: string): string[] {
  const quoted = [...line.matchAll(/`([^`]+)`/g)].map(([, name = ""]) => name);
  // A name with a bracket after it is a call, as `res.json()`.
  const words = line.split(/[\s`"*),;[\]]+/).filter((word) => !/\w\(/.test(word));
  return [
    ...quoted.filter(isFileName),
    ...words.map((word) => word.replace(/^[('#]+|(?:'s)?[:.!?']{0,3}$/g, "")).filter(Boolean),
  ];
}

/** The file of a line that is plainly a label: a path alone, as a heading, or after words such as "Then in". */
function readLabel(
  line: string,
  isLast: boolean,
  isFirst = false,
): { path: string; mayCreate: boolean } | undefined {
  if (line.length > LONGEST_LABEL) return undefined;
  const plain = line
    .replace(/^(?:[\s#*]|\/\/ )*(?:(?:-|\d+[.)]) +)?|\*/g, "")
    .replace(/^(file|path)(?:name)?: */i, "file ")
    .trim();
  const bare = plain.replace(/[:.]$/, "");
  for (const { 0: word, 1: ticked, 2: quoted, index } of bare.matchAll(/`([^`]+)`|"([^"]+)"|\S*[^\s,:]/g)) {
    const [path, lead, tail] = [
      ticked ?? quoted ?? word,
      bare.slice(0, index),
      bare.slice(index + word.length),
    ];
    const isPath = PATH.test(path.replaceAll(" ", "_").replace(/^\w:/, "")) && !PRODUCT.test(path);
    if (!isPath && !CAPITALS.test(path)) continue;
    const isRemark = REMARK.test(`${lead}@@${tail}`);
    if (!/^(?: file)?$/.test(tail) && !(isRemark && isLast)) continue;
    const isCalledFile = /\bfile(?::| called| named)? $/i.test(lead) || tail === " file";
    const isFile = isCalledFile || isFileName(path) || (isPath && path.includes("/"));
    if (lead === "" && (isFile || (isLast && tail === ""))) return { path, mayCreate: true };
    // "Add `x`" and "In `MAX_SIZE`" may be about a line of the last file.
    if (/\badd $/i.test(lead) || !(isFile || (!isPath && !path.includes("_")))) continue;
    if (LEAD.test(lead)) return { path, mayCreate: isFile };
    const isTarget = isFirst && /(?<!\b(?:as|like|\w+ed)) (?:in|to|for|of) $/.test(lead);
    if (ORDER.test(lead) || isTarget) return { path, mayCreate: false };
  }
  // A lone word, or a name with spaces, counts only where that file exists.
  const name = bare.replace(/^file |`/g, "");
  const isName = name.includes(" ") ? bare === plain && FILE.test(name) : !LEAD.test(`${name} `);
  return isLast && isName && !PRODUCT.test(name) ? { path: name, mayCreate: false } : undefined;
}

/** The label on a fence, as with "```python src/app.py". */
export function labelOnFence(fence: string, hasProse: boolean): string | undefined {
  const info = fence.replace(/^[\s`~]+/, "").trim();
  const [, rest] = /^\w+[ :]+(?:\w+=(?="))?(.+)/.exec(info) ?? [];
  if (rest === undefined) return PATH.test(info) || (!hasProse && CAPITALS.test(info)) ? info : undefined;
  return !hasProse || readLabel(rest, true)?.mayCreate ? rest : undefined;
}
