import { existsSync, readdirSync } from "node:fs";
import { copyFile, readFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { bestEffort } from "./best-effort.ts";
import { decodeText } from "./decode.ts";
import { replaceFile } from "./replace-file.ts";

/** Says whether the file now holds `text`. A file that is there may hold a person's edits, and stays. */
export async function writeIfAbsent(path: string, text: string): Promise<boolean> {
  const present = await textIn(path);
  if (present === "") await replaceFile(path, text);
  return present === "" || present === text;
}

/** Resolves to where the file that was there has been kept, if there was one. */
export async function replaceKeeping(path: string, text: string): Promise<string | undefined> {
  if (await writeIfAbsent(path, text)) return undefined;
  let number = 1;
  while (existsSync(`${path}.${number}.bak`)) number += 1;
  await copyFile(path, `${path}.${number}.bak`);
  await replaceFile(path, text);
  return `${path}.${number}.bak`;
}

/** Empty for a file that is not there, and undefined for one that is not text. */
export async function textIn(path: string): Promise<string | undefined> {
  return existsSync(path) ? decodeText(await readFile(path)) : "";
}

/** What `replaceKeeping` has kept of this file. */
export function keptCopiesOf(path: string): string[] {
  return (bestEffort(() => readdirSync(dirname(path))) ?? [])
    .filter((name) => /^(.*)\.\d+\.bak$/s.exec(name)?.[1] === basename(path))
    .map((name) => join(dirname(path), name));
}
