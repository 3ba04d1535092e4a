import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, realpathSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Environment } from "../system/environment.ts";
import { removeTree } from "../system/remove-tree.ts";
import { runProcess } from "../system/run-process.ts";
import type { Access, Mount, Sandbox } from "./sandbox.ts";

/** Runs inside, and prints the first wall that is missing. It touches only what the self-test made. */
const PROBE = `
const fs = require("node:fs"), net = require("node:net");
const { outside, overlay, hostPort, environ } = JSON.parse(process.argv[1]);
const works = (action) => { try { action(); return true; } catch { return false; } };
const reaches = (port) => new Promise((done) =>
  net.connect(port, "127.0.0.1").on("connect", () => done(true)).on("error", () => done(false)));
const ownPort = () => new Promise((done) => {
  const server = net.createServer().on("error", () => done(0)).listen(0, "127.0.0.1", () => done(server.address().port));
});
async function fault() {
  works(() => fs.writeFileSync(outside + "/written", ""));
  if (works(() => fs.readFileSync(outside + "/secret"))) return "a hidden file can be read";
  if (environ && works(() => fs.readFileSync(environ))) return "another process's environment can be read";
  if (!works(() => fs.writeFileSync("written", ""))) return "the copy cannot be written";
  if (!works(() => fs.writeFileSync(process.env.TMPDIR + "/written", ""))) return "the temporary folder cannot be written";
  if (overlay && !works(() => fs.renameSync("overlay/old", "overlay/new"))) return "an overlay cannot be written";
  if (hostPort && await reaches(hostPort)) return "the host's loopback can be reached";
  if (!await reaches(await ownPort())) return "a command's own loopback does not work";
  return "ok";
}
fault().then((text) => process.stdout.write(text, () => process.exit()));
`;

/** Why `sandbox` does not do here what it claims, or undefined if it does. */
export async function faultOf(sandbox: Sandbox, env: Environment): Promise<string | undefined> {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "conductor-self-test-")));
  const listener = createServer((socket) => socket.destroy());
  try {
    await once(listener.listen(0, "127.0.0.1"), "listening");
    const facts = {
      outside: join(root, "outside"),
      overlay: sandbox.overlays,
      hostPort: sandbox.confines.network && (listener.address() as AddressInfo).port,
      // With namespaces, our id may be that of a process inside.
      environ: !sandbox.mounts && `/proc/${process.pid}/environ`,
    };
    const probe = [process.execPath, "-e", PROBE, JSON.stringify(facts)];
    const { release, ...confined } = await sandbox.confine(probe, arrange(root, sandbox, env));
    const { stdout, stderr, ended } = await runProcess({ ...confined, timeoutSeconds: 30 }).finally(release);
    if (stdout !== "ok")
      return stdout || stderr.trim().split("\n")[0] || `its test ended with no answer (${ended})`;
    if (existsSync(join(root, "outside/written"))) return "a file outside can be written";
    if (!existsSync(join(root, "lower/old"))) return "an overlay changes the folder under it";
    return existsSync(join(root, "copy/written")) ? undefined : "what is written does not reach the copy";
  } finally {
    listener.close();
    await removeTree(root);
  }
}

function arrange(root: string, sandbox: Sandbox, env: Environment): Access {
  const folder = (name: string): string => {
    mkdirSync(join(root, name));
    return join(root, name);
  };
  const [project, copy, lower] = [folder("project"), folder("copy"), folder("lower")];
  writeFileSync(join(folder("outside"), "secret"), "secret");
  writeFileSync(join(lower, "old"), "");
  const cwd = sandbox.mounts ? project : copy;
  const overlay: Mount = {
    source: lower,
    path: join(cwd, "overlay"),
    mode: "overlay",
    changes: folder("changes"),
  };
  return {
    cwd,
    mounts: [{ source: copy, path: cwd, mode: "write" }, ...(sandbox.overlays ? [overlay] : [])],
    originals: [project],
    temp: folder("temp"),
    cache: folder("cache"),
    env,
    trustedCommands: [],
    grants: { network: false, ports: [], read: [], write: [], env: [] },
  };
}
