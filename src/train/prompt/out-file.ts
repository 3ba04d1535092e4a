import { existsSync } from "node:fs";
import { copyFile, readFile } from "node:fs/promises";
import { isLearnedPrompt } from "../../conductor/planners/guidance/learned-prompt.ts";
import { ConductorError } from "../../errors.ts";
import { decodeText } from "../../system/decode.ts";
import { replaceFile } from "../../system/replace-file.ts";

/** Throws if writing a prompt to `path` would destroy some other kind of file. */
export async function checkReplaceable(path: string): Promise<void> {
  const text = await textIn(path);
  if (text !== "" && !isLearnedPrompt(text ?? ""))
    throw new ConductorError(
      "invalid_input",
      `--out: ${path} exists, and is no planner prompt. Name another file, or remove it.`,
    );
}

/** Says whether the file now holds `text`. A prompt that is there may hold a person's edits, and stays. */
export async function writeIfAbsent(path: string, text: string): Promise<boolean> {
  const present = await textIn(path);
  if (present === "") await replaceFile(path, text);
  return present === "" || present === text;
}

/** Resolves to where the prompt that was there has been kept, if there was one. */
export async function replaceKeeping(path: string, text: string): Promise<string | undefined> {
  if (await writeIfAbsent(path, text)) return undefined;
  let number = 1;
  while (existsSync(`${path}.${number}.bak`)) number += 1;
  await copyFile(path, `${path}.${number}.bak`);
  await replaceFile(path, text);
  return `${path}.${number}.bak`;
}

/** Empty for a file that is not there, and undefined for one that is not text. */
async function textIn(path: string): Promise<string | undefined> {
  return existsSync(path) ? decodeText(await readFile(path)) : "";
}
