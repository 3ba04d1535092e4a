import { lstatSync, readFileSync } from "node:fs";
import { bestEffort } from "./best-effort.ts";

const LARGEST = 2 ** 20;

/** A plain file's text. It is empty for a link, and for a file that is large or cannot be read. */
export function smallText(path: string): string {
  const stats = bestEffort(() => lstatSync(path));
  return (stats?.isFile() && stats.size <= LARGEST && bestEffort(() => readFileSync(path, "utf8"))) || "";
}
