import { lstatSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { bestEffort } from "../system/best-effort.ts";
import { fileHoldsCredential } from "./credentials.ts";
import { realPathOf } from "./links.ts";

/** The installed programs and their libraries. */
export const PROGRAM_FOLDERS: readonly string[] = ["/usr", "/bin", "/lib", "/lib64"];

const LINUX = [
  ["/sbin", "/lib32", "/libx32", "/nix/store", "/gnu/store", "/run/current-system/sw", "/snap"],
  // Runtimes size their thread pools and heaps by these.
  ["/sys/devices/system/cpu", "/sys/fs/cgroup"],
  // It is often a link into /run.
  "/etc/resolv.conf",
].flat();
const MACOS = [
  ["/sbin", "/System/Library", "/System/Cryptexes", "/System/Volumes/Preboot", "/Applications/Xcode.app"],
  ["/Library/Apple", "/Library/Developer", "/Library/Frameworks", "/Library/Java", "/opt/local"],
  ["/var/db/timezone", "/var/db/dyld", "/var/db/xcode_select_link", "/var/select", "/etc/resolv.conf"],
].flat();

export const SYSTEM_FOLDERS: readonly string[] = [
  ...PROGRAM_FOLDERS,
  "/etc",
  ...(process.platform === "darwin" ? MACOS : LINUX),
];

/** Anyone may read these, yet they can hold the password of a proxy or a registry. */
const SETTINGS = [
  ["environment", "pip.conf", "npmrc", "gitconfig", "wgetrc", "maven/settings.xml", "apt/sources.list"],
  ["apt/apt.conf", "uv/uv.toml", "conda/.condarc", "fstab"],
].flat();

let secrets: readonly string[] | undefined;

/** What the system's folders keep from other users. Root owns most of it, and so needs no privilege to read it. */
export function systemSecrets(): readonly string[] {
  secrets ??= ["/etc", "/usr/local/etc"]
    .map(realPathOf)
    .flatMap((folder) => [
      ...privateUnder(folder),
      ...SETTINGS.map((name) => join(folder, name)).filter(fileHoldsCredential),
    ]);
  return secrets;
}

function privateUnder(folder: string): string[] {
  const entries = bestEffort(() => readdirSync(folder, { withFileTypes: true })) ?? [];
  return entries.flatMap((entry) => {
    if (entry.isSymbolicLink()) return [];
    const path = join(folder, entry.name);
    const stats = bestEffort(() => lstatSync(path));
    if (!stats) return [];
    if ((stats.mode & 0o004) === 0) return mayRead(stats.uid, stats.gid) ? [path] : [];
    return entry.isDirectory() ? privateUnder(path) : [];
  });
}

function mayRead(owner: number, group: number): boolean {
  const user = process.getuid?.();
  return user === 0 || user === owner || (process.getgroups?.() ?? []).includes(group);
}
