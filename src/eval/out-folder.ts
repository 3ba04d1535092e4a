import { access, constants, mkdir } from "node:fs/promises";
import { dirname, resolve } from "node:path";
import { invalidInput, messageOf } from "../errors.ts";

/** Makes the folder of the file that `--out` names, so that a long job cannot end with nowhere to write. */
export async function makeOutFolder(file: string): Promise<void> {
  const folder = dirname(resolve(file));
  try {
    await mkdir(folder, { recursive: true });
    await access(folder, constants.W_OK);
  } catch (error) {
    throw invalidInput(`--out: cannot write in ${folder} (${messageOf(error)}). Choose another folder.`);
  }
}
