import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { scratch } from "./scratch.ts";

/** A copy of what a release stored. Release 0.1.0 wrote `v1`, 0.2.0 wrote `v2`, and 0.5.0 `v5`. */
export function storedHome(format: "v1" | "v2" | "v5") {
  const home = scratch();
  cpSync(new URL(`../fixtures/stored/${format}`, import.meta.url), home, { recursive: true });
  return { home, read: (file: string) => JSON.parse(readFileSync(join(home, file), "utf8")) };
}
