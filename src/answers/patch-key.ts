import { createHash } from "node:crypto";

/** Patches share it when they add and remove the same lines in the same files, blank lines and line ends aside. */
export function patchKey(patch: string): string {
  const changed = (patch.match(/^(?:[-+]|diff --git |index (?=.*\nGIT binary)).*/gm) ?? [])
    .map((line) => line.trimEnd())
    .filter((line) => line.length > 1);
  return `patch ${createHash("sha256").update(changed.join("\n")).digest("hex").slice(0, 12)}`;
}
