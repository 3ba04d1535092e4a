import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import type { RunEvent } from "../events/events.ts";
import type { Rating } from "../events/result.ts";
import { type Boot, feedOf } from "./feed.ts";

interface Page {
  html: string;
  /** The Content-Security-Policy that the page carries, for a server to send as a header too. */
  policy: string;
}

/** The whole viewer as one document that loads nothing. */
export function viewerPage(boot: Boot): Page {
  const bundle = boot.mode === "app" ? "mcp-app" : "main";
  const script = built(`${bundle}.js`);
  const style = built("style.css");
  const policy = [
    "default-src 'none'",
    `script-src ${hashSource(script)}`,
    `style-src ${hashSource(style)}`,
    "img-src data:",
    "font-src data:",
    `connect-src ${boot.mode === "server" ? "'self'" : "'none'"}`,
    "base-uri 'none'",
    "form-action 'none'",
    "require-trusted-types-for 'script'",
  ].join("; ");
  // With no "<" in the data, no reply can end its element.
  const data = JSON.stringify(boot).replaceAll("<", "\\u003c");
  const html = `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta http-equiv="x-dns-prefetch-control" content="off">
<meta name="referrer" content="no-referrer">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Conductor</title>
<link rel="icon" href="data:image/svg+xml,${encodeURIComponent(built("icon.svg"))}">
<style>${style}</style>
</head>
<body>
<noscript>The viewer needs JavaScript. "conductor show ID --markdown" prints a run as text.</noscript>
<div id="root"></div>
<script id="boot" type="application/json">${data}</script>
<script>${script}</script>
<script type="text/plain" id="licenses">${built(`${bundle}.licenses.txt`)}</script>
</body>
</html>
`;
  return { html, policy };
}

/** One run as a file that needs no server. */
export function runAsHtml(events: readonly RunEvent[], rating?: Rating): string {
  return viewerPage({ mode: "file", feed: { ...feedOf({ events, next: events.length }), rating } }).html;
}

function built(name: string): string {
  const text = readFileSync(new URL(`../../dist/viewer/assets/${name}`, import.meta.url), "utf8");
  // A browser hashes an element's text after it has normalised the line ends.
  return text.replaceAll("\r\n", "\n");
}

function hashSource(text: string): string {
  return `'sha256-${createHash("sha256").update(text).digest("base64")}'`;
}
