import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { type Entry, isFile, outerOf } from "./layout.ts";
import { holds } from "./links.ts";

const DEVICES: readonly Entry[] = [
  ...["null", "zero", "full", "random", "urandom"].map(
    (name): Entry => ({ kind: "write", source: `/dev/${name}`, path: `/dev/${name}`, isFolder: false }),
  ),
  ...Object.entries({
    fd: "/proc/self/fd",
    stdin: "fd/0",
    stdout: "fd/1",
    stderr: "fd/2",
    ptmx: "pts/ptmx",
  }).map(([name, target]): Entry => ({ kind: "link", path: `/dev/${name}`, target })),
  { kind: "empty", path: "/dev/shm" },
];

/**
 * Fills `folder` with `root`, which has the mount points of `entries`, and `fstab`, which mounts them when `folder`
 * is the working folder. One `mount` then does what would take dozens.
 */
export function writeMountTable(folder: string, entries: readonly Entry[]): void {
  const all = [...DEVICES, ...entries];
  const root = join(folder, "root");
  const flagsOf = lockedFlags();
  const lines: string[][] = [];
  const made = (path: string): string => {
    mkdirSync(path, { recursive: true });
    return path;
  };
  /** The folders of ours that stand for the empty entries. */
  const backing = new Map<Entry, string>();

  for (const [index, entry] of all.entries()) {
    const outer = outerOf(entry.path, all);
    const base = outer ? backing.get(outer) : root;
    const way = entry.path.slice(outer?.path.length ?? 0);
    const target = join(root, entry.path);
    if (entry.kind === "link") {
      const place = join(base ?? writableSideOf(outer), way);
      made(dirname(place));
      symlinkSync(entry.target, place);
      continue;
    }
    if (base !== undefined) {
      made(isFile(entry) ? dirname(join(base, way)) : join(base, way));
      if (isFile(entry)) writeFileSync(join(base, way), "");
    }
    // An overlay's options cannot hold every path, so they name links.
    const alias = (name: string, path: string): string => {
      symlinkSync(path, join(folder, `${name}${index}`));
      return `${name}dir=${name}${index}`;
    };
    const overlay = (lower: string, upper: string, work: string): void => {
      const options = [alias("lower", lower), alias("upper", upper), alias("work", work), "userxattr"];
      lines.push(["overlay", target, "overlay", options.join(",")]);
    };
    const own = (name: string): string => made(join(folder, `${name}-${index}`));
    switch (entry.kind) {
      case "read":
        lines.push([entry.source, target, "none", ["rbind", "ro", ...flagsOf(entry.source)].join(",")]);
        break;
      case "write":
        lines.push([entry.source, target, "none", "rbind"]);
        break;
      case "overlay":
        overlay(entry.source, entry.upper, entry.work);
        break;
      case "throwaway":
        overlay(entry.source, own("upper"), own("work"));
        break;
      case "hiddenFile":
        lines.push(["/dev/null", target, "none", "bind"]);
        break;
      case "empty":
        backing.set(entry, base === undefined ? own("empty") : join(base, way));
        if (base === undefined) lines.push([own("empty"), target, "none", "bind"]);
    }
  }
  lines.push(
    ["proc", made(join(root, "proc")), "proc", "nosuid,nodev,noexec"],
    ["devpts", made(join(root, "dev/pts")), "devpts", "newinstance,ptmxmode=0666,mode=620"],
  );
  writeFileSync(join(folder, "fstab"), lines.map((line) => `${line.map(escaped).join(" ")}\n`).join(""));
}

function writableSideOf(outer: Entry | undefined): string {
  if (outer?.kind === "overlay") return outer.upper;
  if (outer?.kind === "write") return outer.source;
  throw new Error(`No link can be made in ${outer?.path}.`);
}

function escaped(field: string): string {
  return field.replace(/[ \t\n\\]/g, (sign) => `\\${sign.charCodeAt(0).toString(8).padStart(3, "0")}`);
}

/** In a user namespace, a mount can be made read-only only if it keeps these flags of the one that it came from. */
function lockedFlags(): (source: string) => string[] {
  const mounts = readFileSync("/proc/self/mountinfo", "utf8")
    .trim()
    .split("\n")
    .map((line) => {
      const [, , , , point = "", flags = ""] = line.split(" ");
      const path = point.replace(/\\(\d{3})/g, (_, code: string) =>
        String.fromCharCode(Number.parseInt(code, 8)),
      );
      return { path, flags: flags.split(",").filter((flag) => /^no(?:suid|dev|exec)$/.test(flag)) };
    })
    .sort((a, b) => a.path.length - b.path.length);
  return (source) => mounts.findLast(({ path }) => holds(path, source))?.flags ?? [];
}
