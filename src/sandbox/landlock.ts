import { existsSync, readdirSync } from "node:fs";
import { release } from "node:os";

import { bestEffort } from "../system/best-effort.ts";
import type { Environment } from "../system/environment.ts";
import { rulesFor } from "./in-place.ts";
import { findLauncher, findSystemProgram, withoutCapabilities } from "./launcher.ts";
import { holds } from "./links.ts";
import { remedyFor, thisSystem } from "./remedy.ts";
import type { Sandbox } from "./sandbox.ts";
import { findScope } from "./scope.ts";

/** No terminal is among them. */
const DEVICES = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"];

/** For a Linux that refuses user namespaces. It confines files, but not the network. */
export async function landlockSandboxes(env: Environment, home: string): Promise<Sandbox[]> {
  const launcher = await findLauncher();
  if (isOlderThan(6, 2)) throw new Error("before Linux 6.2 it lets a command empty any file");
  const setpriv = await findSystemProgram("setpriv", env);
  const unprivileged = await withoutCapabilities(env);
  const scope = await findScope(env);
  const reachable = [
    "the network and this machine's services",
    ...(scope ? [] : ["Unix sockets such as Docker's"]),
    ...(scope && !isOlderThan(6, 12) ? [] : ["your other processes, by signals"]),
  ];
  return [
    {
      name: "Landlock",
      confines: { files: true, network: false },
      mounts: false,
      overlays: false,
      warnings: [`Commands can reach ${reachable.join(", and ")}. ${remedyFor(thisSystem())}`],
      async confine(command, access) {
        const rules = rulesFor(access, home);
        const allowed = (paths: readonly string[]): string[] =>
          paths.flatMap((path) => without(rules.hidden, path)).filter((path) => existsSync(path));
        const writable = allowed(rules.write);
        return {
          command: [
            ...unprivileged,
            ...(setpriv ? [setpriv, "--pdeathsig", "KILL", "--"] : []),
            ...(scope?.(writable) ?? []),
            // Landlock itself keeps a command from the environment, memory and files of processes outside.
            ...launcher.restrict(["/proc", ...allowed(rules.read)], [...DEVICES, ...writable]),
            ...command,
          ],
          cwd: access.cwd,
          // Perl would complain of a locale that is not installed.
          env: { ...rules.env, PERL_BADLANG: "0" },
          release: rules.release,
        };
      },
    },
  ];
}

/** Landlock can only allow. So a folder that holds something hidden is replaced by its other contents. */
function without(hidden: readonly string[], path: string): string[] {
  const inside = hidden.filter((secret) => holds(path, secret));
  if (inside.length === 0) return [path];
  if (inside.includes(path)) return [];
  // A rule on a link would allow what the link leads to.
  return (bestEffort(() => readdirSync(path, { withFileTypes: true })) ?? [])
    .filter((entry) => entry.isFile() || entry.isDirectory())
    .flatMap(({ name }) => without(inside, `${path}/${name}`));
}

function isOlderThan(major: number, minor: number): boolean {
  const [ourMajor = 0, ourMinor = 0] = release()
    .split(".")
    .map((part) => Number.parseInt(part, 10));
  return ourMajor < major || (ourMajor === major && ourMinor < minor);
}
