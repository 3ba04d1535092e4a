import { type Chart, WIDTHS } from "./plots/chart.ts";

const STYLE = `
:root { color-scheme: light dark; --paper: #fff; --ink: #1c2128; --faint: #59636e; --rule: #d8dee4; --tint: #f3f6fc; }
@media (prefers-color-scheme: dark) {
  :root { --paper: #12161c; --ink: #e6edf3; --faint: #9aa5b1; --rule: #333b45; --tint: #1b2330; }
}
body { margin: 0; background: var(--paper); color: var(--ink); font: 15px/1.5 system-ui, sans-serif; }
main { max-width: 1120px; margin: 0 auto; padding: 2rem 1rem 4rem; overflow-wrap: anywhere; }
h1 { margin: 0; font-size: 1.6rem; }
h2 { margin: 2.5rem 0 0; font-size: 1.15rem; }
.caption, ul, summary { color: var(--faint); }
.caption { margin: 0.2rem 0 0.8rem; }
.verdict { margin: 1.2rem 0; padding: 0.8rem 1rem; border-left: 4px solid #4269d0; background: var(--tint); }
ul { padding-left: 1.2rem; font-size: 0.9rem; }
.wide { overflow-x: auto; scrollbar-color: var(--faint) var(--tint); }
table { width: 100%; border-collapse: collapse; font-size: 0.9rem; font-variant-numeric: tabular-nums; }
th, td { padding: 0.35rem 0.6rem; border-bottom: 1px solid var(--rule); text-align: right; white-space: nowrap; }
th { color: var(--faint); font-weight: 500; vertical-align: bottom; white-space: normal; overflow-wrap: normal; }
tr > :first-child {
  position: sticky; left: 0; min-width: 15rem; padding-left: 0; background: var(--paper); text-align: left; white-space: normal;
}
svg { display: block; }
.phone { display: none; }
.desktop, .phone { overflow-x: auto; }
.desktop svg { min-width: 840px; max-width: 100%; height: auto; }
@media (max-width: 600px) {
  .phone { display: block; }
  .desktop { display: none; }
  tr > :first-child { min-width: 7.5rem; }
}
details { margin-top: 2.5rem; }
pre { padding: 1rem; overflow-x: auto; background: var(--tint); font-size: 0.8rem; }
`;

/** One file that loads nothing and runs no script. A section is markup or a chart. */
export function pageOf(title: string, sections: readonly (string | Chart)[]): string {
  const drawn = ({ draw }: Chart): string =>
    `<div class="desktop">${draw(WIDTHS.desktop)}</div><div class="phone">${draw(WIDTHS.phone)}</div>`;
  const markup = sections.map((section) =>
    typeof section === "string"
      ? section
      : `<h2>${escaped(section.title)}</h2>${caption(section.caption)}${drawn(section)}`,
  );
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${escaped(title)}</title>
<style>${STYLE}</style>
<main>
<h1>${escaped(title)}</h1>
${markup.join("\n")}
</main>
</html>
`;
}

export function caption(text: string): string {
  return `<p class="caption">${escaped(text)}</p>`;
}

export function htmlTable([header = [], ...rows]: readonly string[][]): string {
  const line = (cells: readonly string[], tag: string): string =>
    `<tr>${cells.map((cell) => `<${tag}>${escaped(cell)}</${tag}>`).join("")}</tr>`;
  const body = rows.map((row) => line(row, "td")).join("\n");
  return `<div class="wide"><table><thead>${line(header, "th")}</thead><tbody>${body}</tbody></table></div>`;
}

export function escaped(text: string): string {
  return text.replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`);
}
