import { constants } from "node:fs";
import { type FileHandle, open, stat } from "node:fs/promises";
import { messageOf, systemCodeOf } from "../errors.ts";
import { contentOf, type FileContent, refusal, SIGNATURE_BYTES, sizeRefusal } from "./content.ts";
import { FILE_LIMITS } from "./limits.ts";

export const SPECIAL_FILE = refusal("it is a pipe, a socket or a device", "Save its output to a file.");

export function whyUnreadable(error: unknown): string {
  const code = systemCodeOf(error);
  if (code === "EACCES" || code === "EPERM") return "permission is denied";
  return code === "ELOOP" ? "it is a loop of links" : messageOf(error);
}

/** Reads the file at a real path, unless it holds more than `textLimit` bytes of text. */
export async function readContent(
  path: string,
  textLimit: number = FILE_LIMITS.textBytes,
): Promise<FileContent> {
  let file: FileHandle | undefined;
  try {
    const stats = await stat(path);
    if (!stats.isFile()) return SPECIAL_FILE;
    // If it has just been swapped for a pipe or a link, these flags keep us from waiting or following.
    file = await open(path, constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOFOLLOW);
    const { buffer: head } = await file.read(Buffer.alloc(SIGNATURE_BYTES), 0, SIGNATURE_BYTES, 0);
    return (
      sizeRefusal(path, head, stats.size, textLimit) ??
      (await contentOf(path, await file.readFile(), textLimit))
    );
  } catch (error) {
    return refusal(whyUnreadable(error), "Make it readable.");
  } finally {
    await file?.close();
  }
}
