import { z } from "zod";
import type { Workspace } from "../domain/workspace.ts";
import { countOf } from "../text/format.ts";
import { defineTool, PAGE_CHARACTERS } from "./define-tool.ts";
import { filesOf } from "./files-of.ts";
import { globArgument, listPaths } from "./ripgrep.ts";
import type { WorkerTool } from "./tool.ts";

const MAX_FILES = 200;
const MAX_FOLDERS = 40;

export function listFilesTool(workspace: Workspace): WorkerTool {
  return defineTool(
    "list_files",
    "List the project's files. Ignored files, secrets and installed packages are left out.",
    z.strictObject({ glob: globArgument }),
    async ({ glob }, signal) => {
      const { paths, complete } = await listPaths(await filesOf(workspace), glob, signal);
      const cut = complete
        ? ""
        : "\n[The project is too large to list in full. Use a glob that starts with a folder.]";
      return {
        text: (paths.length > 0 ? listing(paths) : "No file matches. Try a wider glob, or none.") + cut,
      };
    },
  );
}

/** When not all fit, the shallowest are listed, and the rest are counted by folder. */
function listing(paths: readonly string[]): string {
  const byDepth = paths
    .map((path) => ({ path, depth: path.split("/").length }))
    .sort((a, b) => a.depth - b.depth || (a.path < b.path ? -1 : 1))
    .map(({ path }) => path);
  let room = PAGE_CHARACTERS / 2;
  const shown = byDepth.slice(0, MAX_FILES).filter((path) => (room -= path.length + 1) >= 0);
  const rest = byDepth.slice(shown.length);
  const list = shown.sort().join("\n");
  if (rest.length === 0) return list;
  const folders = largestFolders(rest).join(", ");
  return `${list}\n[${countOf(rest.length, "more file")}: ${folders}. To see them, use a narrower glob, such as a folder or the start of a name.]`;
}

/** Counts `paths` by the first folder in which they differ. */
function largestFolders(paths: readonly string[]): string[] {
  let shared = paths[0] ?? "";
  for (const path of paths) while (!path.startsWith(shared)) shared = shared.slice(0, -1);
  const counts = new Map<string, number>();
  for (const path of paths) {
    const end = path.indexOf("/", shared.length);
    const folder = path.slice(0, (end < 0 ? path.lastIndexOf("/") : end) + 1) || "./";
    counts.set(folder, (counts.get(folder) ?? 0) + 1);
  }
  const largest = [...counts].sort((a, b) => b[1] - a[1]).map(([folder, count]) => `${count} in ${folder}`);
  return largest.length > MAX_FOLDERS ? [...largest.slice(0, MAX_FOLDERS), "and others"] : largest;
}
