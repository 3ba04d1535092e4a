import type { Environment } from "../system/environment.ts";
import { rulesFor } from "./in-place.ts";
import { quoted } from "./launcher.ts";
import { holds } from "./links.ts";
import type { Sandbox } from "./sandbox.ts";

/** No terminal is among them. */
const DEVICES = ["/dev/null", "/dev/zero", "/dev/random", "/dev/urandom", "/dev/fd", "/dev/dtracehelper"];
const STREAMS = ["/dev/stdin", "/dev/stdout", "/dev/stderr"];

/** For macOS. A test's own server needs localhost, which there is the host's, so the network is not called confined. */
export async function seatbeltSandboxes(_env: Environment, home: string): Promise<Sandbox[]> {
  // The package's manager is a singleton that starts proxies, and opens a temporary folder to all commands.
  const library = await import("@anthropic-ai/sandbox-runtime/dist/sandbox/macos-sandbox-utils.js").catch(
    () => {
      throw new Error("npm did not install @anthropic-ai/sandbox-runtime");
    },
  );
  return [
    {
      name: "Seatbelt",
      confines: { files: true, network: false },
      mounts: false,
      overlays: false,
      warnings: ["Commands cannot reach other machines, but can reach every service on localhost."],
      async confine(command, access) {
        const { read, write, hidden, links, env, release } = rulesFor(access, home);
        const line = library.wrapCommandWithSandboxMacOS({
          // The library's line sets variables of its own.
          command: `export ${quoted([`TMPDIR=${env.TMPDIR}`])}; exec ${quoted(command)}`,
          binShell: "/bin/sh",
          needsNetworkRestriction: !access.grants.network,
          // Go checks certificates through a system service.
          enableWeakerNetworkIsolation: access.grants.network,
          allowLocalBinding: true,
          allowUnixSockets: [...write],
          allowGitConfig: true,
          readConfig: {
            denyOnly: ["/", ...hidden],
            allowWithinDeny: [...DEVICES, ...STREAMS, ...links.map(linkItself), ...read, ...write],
          },
          writeConfig: {
            allowOnly: [...DEVICES, ...STREAMS, ...write],
            denyWithinAllow: hidden.filter((secret) => !write.some((path) => holds(secret, path))),
          },
        });

        // The line starts with `env`, which a relative folder on the PATH could find in the copy.
        return { command: ["/bin/sh", "-c", `exec /usr/bin/${line}`], cwd: access.cwd, env, release };
      },
    },
  ];
}

/** The library resolves a plain path, such as /etc, and would leave the link closed. It leaves a pattern alone. */
function linkItself(path: string): string {
  return path.replace(/\w$/, "[$&]");
}
