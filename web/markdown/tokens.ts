import { Marked, type Token, Tokenizer, type TokenizerExtension, type Tokens } from "marked";

export interface MathToken {
  type: "math";
  raw: string;
  tex: string;
  isDisplay: boolean;
}

/** Each formula's length is bounded, so that an opening mark with no end costs little. */
const DISPLAY = /^(?:\$\$([^]{1,4000}?)\$\$|\\\[([^]{1,4000}?)\\\])/;
/** A dollar sign opens before a non-space, and closes after one at a word's end: "$5 or $10" is money, and "$A:$B" is shell. */
const INLINE = /^(?:\\\(([^]{1,1000}?)\\\)|\$(?!\s)((?:\\.|[^\\$\n`]){1,1000})(?<!\s)\$(?![\w{(]))/;
/** TeX would drop what follows a percent sign, and the spaces between plain words. */
const NOT_TEX = /(?<!\\)[%#"]|^[^\\]*[a-z]{3} +[a-z]{2}[^\\]*$/i;

function math(source: string, pattern: RegExp): MathToken | undefined {
  const match = pattern.exec(source);
  const tex = match?.[1] ?? match?.[2] ?? "";
  if (!match || NOT_TEX.test(tex)) return undefined;
  return { type: "math", raw: match[0], tex, isDisplay: pattern === DISPLAY };
}

const extensions: TokenizerExtension[] = [
  { name: "math", level: "block", tokenizer: (source) => math(source, DISPLAY) },
  {
    name: "math",
    level: "inline",
    start: (source) => /\$|\\[([]/.exec(source)?.index,
    // Inside a word, a path or a pattern, these marks are part of it.
    tokenizer: (source, before) =>
      /[\w/\\^')\]]/.test(before.at(-1)?.raw.at(-1) ?? "")
        ? undefined
        : (math(source, DISPLAY) ?? math(source, INLINE)),
  },
];

function cellsIn(row: string): number {
  return row
    .trim()
    .replace(/^\||\|$/g, "")
    .split(/(?<!\\)(?:\\\\)*\|/).length;
}

/** Code runs from some backticks to the next run of just as many. */
function withPipesInCodeEscaped(row: string): string {
  // The runs of backticks are at the odd positions.
  const parts = row.split(/(`+)/);
  const lastAt = new Map(parts.map((part, index) => [part, index]));
  let open: string | undefined;
  return parts
    .map((part, index) => {
      if (index % 2 === 0) return open ? part.replace(/(?<!\\)\|/g, "\\|") : part;
      if (open === part) open = undefined;
      else if (lastAt.get(part) !== index) open ??= part;
      return part;
    })
    .join("");
}

/** Markdown ends a cell at a pipe even in code, and drops the cells that a row has too many. */
function table(this: Tokenizer, source: string): Tokens.Table | undefined {
  const raw = this.rules.block.table.exec(source)?.[0];
  if (!raw) return undefined;
  const written = raw.split("\n");
  const width = cellsIn(written[1] ?? "");
  const rows = written.map((row) => (cellsIn(row) > width ? withPipesInCodeEscaped(row) : row));
  if (rows.some((row) => cellsIn(row) > width)) return undefined;
  const token = Tokenizer.prototype.table.call(this, rows.join("\n"));
  return token && { ...token, raw };
}

// With these rules off, a tag, a line such as "[1]: URL" and a single tilde are ordinary text.
const marked = new Marked({
  extensions,
  breaks: true,
  tokenizer: {
    html: () => undefined,
    tag: () => undefined,
    def: () => undefined,
    del: (source) => (source.startsWith("~~") ? false : undefined),
    table,
  },
});

/** Marked takes quadratic time on some texts, and recurses on deep ones. Those are left as they are. */
const LONGEST = 60_000;

export function tokensOf(text: string): Token[] | undefined {
  try {
    return text.length <= LONGEST ? marked.lexer(text) : undefined;
  } catch {
    return undefined;
  }
}
