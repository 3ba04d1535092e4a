import type { MarkedToken, Token, Tokens } from "marked";
import { type ComponentChild, h, type VNode } from "preact";
import { useMemo } from "preact/hooks";
import { Fold } from "../parts/fold.tsx";
import { Code } from "./code.tsx";
import { Formula } from "./formula.tsx";
import { type MathToken, tokensOf } from "./tokens.ts";

const ENTITIES: Record<string, string> = { amp: "&", lt: "<", gt: ">", quot: '"', apos: "'", nbsp: "\u00a0" };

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
    isNotEmphasis(token, tokens[index - 1], tokens[index + 1])
      ? token.raw
      : element(token as MarkedToken | MathToken),
  );
}

/** Markdown reads `2*3*4` and `__init__` as emphasis, and dropping their marks would change what they say. */
function isNotEmphasis({ type, raw }: Token, before?: Token, after?: Token): boolean {
  if (type !== "em" && type !== "strong") return false;
  if (/^__\w+__$/.test(raw)) return true;
  return /[\w)\]/]/.test(before?.raw.at(-1) ?? "") && /[\w(/]/.test(after?.raw[0] ?? "");
}

function element(token: MarkedToken | MathToken): ComponentChild {
  switch (token.type) {
    case "space":
    case "def":
      return null;
    case "text":
      return token.tokens
        ? all(token.tokens)
        : token.text.replace(/&([a-z]{2,4});/g, (whole, name: string) => ENTITIES[name] ?? whole);
    case "escape":
      return token.text;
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
    case "hr":
      return h(token.type, null);
    case "list": {
      const items = token.items.map((item) => <li>{all(item.tokens)}</li>);
      return token.ordered ? <ol start={Number(token.start)}>{items}</ol> : <ul>{items}</ul>;
    }
    case "checkbox":
      return token.checked ? "☑ " : "☐ ";
    case "table":
      return table(token);
    case "codespan":
      return <code>{token.text}</code>;
    case "code":
      return <Code text={token.text} language={token.lang?.split(/\s/)[0]} />;
    case "math":
      return <Formula {...token} />;
    case "link":
      return link(token.href, all(token.tokens));
    case "image":
      return link(
        token.href,
        <span class="unloaded">Image not loaded{token.text && `: ${token.text}`}</span>,
      );
    default:
      return token.raw;
  }
}

function link(href: string, label: ComponentChild): ComponentChild {
  if (!/^(?:https?:\/\/|mailto:)/i.test(href)) return label;
  return (
    <a href={href} title={href} target="_blank" rel="noopener noreferrer">
      {label}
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
