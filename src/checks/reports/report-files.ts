// A model's code has had the run of these folders, and they are read with our own rights.
import { constants, lstatSync, readdirSync, realpathSync } from "node:fs";
import { open } from "node:fs/promises";
import { join } from "node:path";
import { DEPENDENCY_FOLDERS } from "../../files/generated.ts";
import { bestEffort } from "../../system/best-effort.ts";

const LARGEST = 128 * 2 ** 20;
const MOST_IN_ALL = 256 * 2 ** 20;
/** A build copies the tests' own data into these, which makes it look new. */
const TEST_DATA = ["classes", "test-classes", "resources", "fixtures", "testdata"];
const PASSED_OVER = new Set([...DEPENDENCY_FOLDERS, ...TEST_DATA, ".git", "site-packages", "incremental"]);

/** Gives a function that reads plain files, up to a limit for each and for all together. Any other file is empty. */
export function reportReader(): (path: string) => Promise<string> {
  let room = MOST_IN_ALL;
  const read = async (path: string): Promise<string> => {
    if (realpathSync(path) !== path) return "";
    const file = await open(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    try {
      const stats = await file.stat();
      if (!stats.isFile() || stats.size > Math.min(LARGEST, room)) return "";
      room -= stats.size;
      const { buffer, bytesRead } = await file.read(Buffer.alloc(stats.size), 0, stats.size, 0);
      return buffer.toString("utf8", 0, bytesRead);
    } finally {
      await file.close();
    }
  };
  return (path) => read(path).catch(() => "");
}

/** The XML files under `folder` that were written after `since`, by the disk's clock. It follows no link. */
export function newXmlFiles(folder: string, since: number): string[] {
  return (bestEffort(() => readdirSync(folder, { withFileTypes: true })) ?? []).flatMap((entry) => {
    if (entry.isDirectory())
      return PASSED_OVER.has(entry.name) ? [] : newXmlFiles(join(folder, entry.name), since);
    if (!entry.isFile() || !entry.name.endsWith(".xml")) return [];
    const path = join(folder, entry.name);
    const stats = bestEffort(() => lstatSync(path));
    // An old file may bear a date in the future, and one that was only moved has a new change time.
    return stats && Math.min(stats.mtimeMs, stats.ctimeMs) > since ? [path] : [];
  });
}
