import { mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { tryGit } from "../git.ts";
import { hashOf } from "./entries.ts";
import type { PatchPart } from "./patch-parts.ts";

/**
 * What each part makes of its bytes, or undefined if any does not fit. Git works under `scratch`, on plain files that
 * are named by number, so no path or link of the patch can lead it anywhere.
 */
export async function patchedBytes(
  jobs: readonly { part: PatchPart; bytes: Buffer }[],
  scratch: string,
  ...flags: string[]
): Promise<Buffer[] | undefined> {
  if (jobs.length === 0) return [];
  const cwd = mkdtempSync(join(scratch, "patch-"));
  const sections = jobs.map(({ part: { body, newHash }, bytes }, name) => {
    writeFileSync(join(cwd, `${name}`), bytes);
    const sides = body.startsWith("@@") ? `--- a/${name}\n+++ b/${name}\n` : "";
    return `diff --git a/${name} b/${name}\nindex ${hashOf(bytes)}..${newHash} 100644\n${sides}${body}`;
  });
  const { exitCode, stderr } = await tryGit(["apply", "--whitespace=nowarn", ...flags], {
    cwd,
    env: { GIT_CEILING_DIRECTORIES: scratch },
    stdin: sections.join(""),
  });
  if (exitCode === 0) return jobs.map((_, name) => readFileSync(join(cwd, `${name}`)));
  if (stderr.includes("No space left")) throw new Error(`There is no space left in ${scratch}.`);
  return undefined;
}
