import type { Environment } from "../system/environment.ts";
import { findProgram } from "../system/find-program.ts";
import { type Entry, layOut } from "./layout.ts";
import { withPorts } from "./ports.ts";
import type { Sandbox } from "./sandbox.ts";

/** Namespaces of its own, no privilege, no terminal, and no life after ours. */
export const ISOLATION: readonly string[] = [
  ["--unshare-all", "--unshare-user", "--cap-drop", "ALL"],
  ["--die-with-parent", "--new-session"],
].flat();

/** With overlays, which came in version 0.11, and without. */
export async function bubblewrapSandboxes(env: Environment, home: string): Promise<Sandbox[]> {
  const program = await findProgram("bwrap", env);
  if (!program) throw new Error("it is not installed");
  return [true, false].map((overlays) => ({
    name: "bubblewrap",
    confines: { files: true, network: true },
    mounts: true,
    overlays,
    confine: withPorts(async (command, access) => {
      const { entries, env } = layOut(access, home, overlays);
      const options = [
        ...ISOLATION,
        ...(access.grants.network ? ["--share-net"] : []),

        "--dev",
        "/dev",
        "--proc",
        "/proc",
        ...entries.flatMap(optionsOf),
        "--remount-ro",
        "/",
        "--chdir",
        access.cwd,
      ];
      return { command: [program, ...options, "--", ...command], cwd: "/", env, release: async () => {} };
    }),
  }));
}

export function optionsOf(entry: Entry): string[] {
  switch (entry.kind) {
    case "read":
      return ["--ro-bind-try", entry.source, entry.path];
    case "write":
      return ["--bind-try", entry.source, entry.path];
    case "overlay":
      return ["--overlay-src", entry.source, "--overlay", entry.upper, entry.work, entry.path];
    case "throwaway":
      return ["--overlay-src", entry.source, "--tmp-overlay", entry.path];
    case "empty":
      return ["--tmpfs", entry.path];
    case "hiddenFile":
      return ["--ro-bind", "/dev/null", entry.path];
    case "link":
      return ["--symlink", entry.target, entry.path];
  }
}
