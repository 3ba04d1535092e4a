import { existsSync } from "node:fs";
import type { Environment } from "../system/environment.ts";
import { temporaryFolder } from "../system/leftovers.ts";
import {
  findLauncher,
  findSystemProgram,
  quoted,
  requireSystemProgram,
  shell,
  withoutCapabilities,
} from "./launcher.ts";
import { type Entry, layOut } from "./layout.ts";
import { writeMountTable } from "./mount-table.ts";
import { withPorts } from "./ports.ts";
import type { Sandbox } from "./sandbox.ts";

const LAUNCHER = "/conductor/landlock";

/** Node cannot do it, and no one of these is on every system. 0x8914 sets an interface's flags. */
const LOOPBACK_UP: Record<string, string[]> = {
  ip: ["link", "set", "lo", "up"],
  perl: ["-e", 'socket(S, 2, 2, 0) && ioctl(S, 0x8914, $r = pack("a16 s x22", "lo", 1)) or die "lo: $!\\n"'],
  ifconfig: ["lo", "up"],
  python3: [
    "-ISc",
    "import fcntl, socket, struct; fcntl.ioctl(socket.socket(), 0x8914, struct.pack('16sh22x', b'lo', 1))",
  ],
};

/**
 * For a Linux with nothing installed. util-linux makes the namespaces and the mounts, and Landlock then forbids any
 * change to them. With overlays, and without.
 */
export async function unshareSandboxes(env: Environment, home: string): Promise<Sandbox[]> {
  const launcher = await findLauncher();
  const unshare = await requireSystemProgram("unshare", env);
  const mount = await requireSystemProgram("mount", env);
  const setpriv = await requireSystemProgram("setpriv", env);
  const loopbackUp = await loopbackCommand(env);
  const unprivileged = await withoutCapabilities(env);
  const asOurselves = [`--map-user=${process.getuid?.()}`, `--map-group=${process.getgid?.()}`];

  return [true, false].map((overlays) => ({
    name: "unshare and Landlock",
    confines: { files: true, network: true },
    mounts: true,
    overlays,
    confine: withPorts(async (command, access) => {
      const { network } = access.grants;
      const own = { source: launcher.path, path: LAUNCHER, mode: "read" } as const;
      const laidOut = layOut({ ...access, mounts: [...access.mounts, own] }, home, overlays);
      const entries = laidOut.entries.filter((entry) => !("source" in entry) || existsSync(entry.source));
      const folder = temporaryFolder(home, "mounts");
      try {
        writeMountTable(folder.path, entries);
      } catch (error) {
        await folder.remove();
        throw error;
      }
      const script = [
        `${quoted([mount, "--no-mtab", "--all", "--fstab", "fstab"])} || exit 125`,
        ...(network ? [] : [`PERL_BADLANG=0 ${quoted(loopbackUp)} || exit 125`]),
        `export PWD=${quoted([access.cwd])}`,
        // The shell stays as process 1, which ignores signals and takes the others with it. It must print nothing.
        'exec 3>&2 2>/dev/null; (exec "$@" 2>&3 3>&-); exit',
      ];
      const namespaces = ["--map-root-user", "--mount", "--pid", "--ipc", ...(network ? [] : ["--net"])];
      return {
        command: [
          setpriv,
          "--pdeathsig",
          "KILL",
          unshare,
          ...namespaces,
          "--kill-child",
          ...shell(script.join("\n")),
          unshare,
          ...asOurselves,
          "--root=root",
          `--wd=${access.cwd}`,
          "--",
          ...unprivileged,
          ...launcher.restrict(
            ["/"],
            ["/dev", ...entries.filter(isWritable).map(({ path }) => path)],
            LAUNCHER,
          ),
          ...command,
        ],
        cwd: folder.path,
        env: laidOut.env,
        // Dozens of mount points take longer to remove than most commands take to run.
        release: async () => void folder.remove(),
      };
    }),
  }));
}

function isWritable({ kind }: Entry): boolean {
  return kind === "write" || kind === "overlay" || kind === "throwaway" || kind === "empty";
}

/** The command that brings up the loopback of a new network namespace, by the first of `names` that is installed. */
export async function loopbackCommand(env: Environment, names = Object.keys(LOOPBACK_UP)): Promise<string[]> {
  for (const name of names) {
    const program = await findSystemProgram(name, env);
    if (program) return [program, ...(LOOPBACK_UP[name] ?? [])];
  }
  throw new Error("ip is not installed");
}
