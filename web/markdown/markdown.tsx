import type { MarkedToken, Token, Tokens } from "marked";
import { type ComponentChild, h, type VNode } from "preact";
import { useMemo } from "preact/hooks";
import { Fold } from "../parts/fold.tsx";
import { Code } from "./code.tsx";
import { Formula } from "./formula.tsx";
import { type MathToken, tokensOf } from "./tokens.ts";

const FOLLOWABLE = /^(?:https?:\/\/|mailto:)/i;

/**
 * Untrusted text. Its tokens become elements directly and no string is ever parsed as HTML, so the elements
 * below are all that a reply can put on the page. `foldsDiffs` is for a reply whose patch is shown too.
 */
export function Markdown({ text, foldsDiffs }: { text: string; foldsDiffs?: boolean }): VNode {
  return useMemo(() => {
    const tokens = tokensOf(text);
    if (!tokens) return <pre class="plain">{text}</pre>;
    const blocks = all(tokens).map((block, index) =>
      foldsDiffs && isDiff(tokens[index]) ? (
        <Fold summary="The diff as it was written">{() => block}</Fold>
      ) : (
        block
      ),
    );
    return <div class="markdown">{blocks}</div>;
  }, [text, foldsDiffs]);
}

function isDiff(token: Token | undefined): boolean {
  return token?.type === "code" && (token.lang === "diff" || token.lang === "patch");
}

function all(tokens: readonly Token[]): ComponentChild[] {
  return tokens.map((token, index) =>
    isNotEmphasis(token, tokens[index - 1]) ? token.raw : element(token as MarkedToken | MathToken),
  );
}

/** Markdown reads `2*3*4`, `*.o,*.a` and `__init__` as emphasis, and dropping their marks would change what they say. */
function isNotEmphasis({ type, raw }: Token, before?: Token): boolean {
  if (type !== "em" && type !== "strong" && type !== "del") return false;
  return /^__\w+__$|^[*~]+[./]/.test(raw) || /[\w)\]/\\]/.test(before?.raw.at(-1) ?? "");
}

function element(token: MarkedToken | MathToken): ComponentChild {
  switch (token.type) {
    case "space":
      return null;
    case "text":
      return token.tokens ? all(token.tokens) : token.raw;
    case "paragraph":
      return <p>{all(token.tokens)}</p>;
    case "heading":
      // The page's own headings take the first three levels.
      return h(`h${Math.min(6, token.depth + 3)}`, null, all(token.tokens));
    case "strong":
    case "em":
    case "del":
    case "blockquote":
      return h(token.type, null, all(token.tokens));
    case "br":
      return [token.raw.trim(), <br />];
    case "hr":
      return <hr />;
    case "list": {
      const numbers = token.items.map(({ raw }) => Number.parseInt(raw, 10));
      // A list that numbers every item alike leaves the counting to its reader.
      const isCounted = token.ordered && new Set(numbers).size > 1;
      const items = token.items.map((item, index) =>
        h("li", isCounted ? { value: numbers[index] } : null, all(item.tokens)),
      );
      return token.ordered ? <ol start={Number(token.start)}>{items}</ol> : <ul>{items}</ul>;
    }
    case "checkbox":
      return token.checked ? "☑ " : "☐ ";
    case "table":
      return table(token);
    case "codespan":
      return <code>{token.text}</code>;
    case "code":
      return [
        /[\s./:]/.test(token.lang ?? "") && <p class="quiet">{token.lang}</p>,
        <Code text={token.text} language={token.lang?.split(/\s/)[0]} />,
      ];
    case "math":
      return <Formula {...token} />;
    case "link":
      return link(token, all(token.tokens));
    case "image":
      return link(token, <span class="unloaded">Image not loaded{token.text && `: ${token.text}`}</span>);
    // An escape is among these: in a path or a pattern its backslash matters.
    default:
      return token.raw;
  }
}

/** What cannot be followed may be no link at all, as `handlers[i](event)` is not, so it stays as it was written. */
function link({ href, raw, title }: Tokens.Link | Tokens.Image, label: ComponentChild): ComponentChild {
  if (!FOLLOWABLE.test(href)) return raw;
  return (
    <a href={href} title={href} target="_blank" rel="noopener noreferrer">
      {label}
      {title && ` (${title})`}
    </a>
  );
}

function table({ header, rows }: Tokens.Table): VNode {
  const row = (cells: readonly Tokens.TableCell[]): VNode => (
    <tr>
      {cells.map((cell) =>
        h(cell.header ? "th" : "td", { style: { textAlign: cell.align } }, all(cell.tokens)),
      )}
    </tr>
  );
  return (
    <div class="table">
      <table>
        <thead>{row(header)}</thead>
        <tbody>{rows.map(row)}</tbody>
      </table>
    </div>
  );
}
