import { readFileSync } from "node:fs";
import { bestEffort } from "../system/best-effort.ts";

// A token may stand alone in the place of the user's name.
const IN_URL = /:\/\/[^\s/@]*:[^\s/]+@|https?:\/\/[^\s/@]+@/i;
const IN_SETTING = /(?:password|passwd|passphrase|token|secret|_auth|api[_-]?key)\w*["']?\s*[=:>]\s*[^\s<]/i;

export function holdsCredential(text: string): boolean {
  return IN_URL.test(text) || IN_SETTING.test(text);
}

/** For a tool's settings, which a build may need, and where some people keep a password. */
export function fileHoldsCredential(path: string): boolean {
  const text = bestEffort(() => readFileSync(path, "utf8")) ?? "";
  // Maven ships its settings with example passwords in comments.
  return holdsCredential(text.replace(/<!--[^]*?-->/g, ""));
}
