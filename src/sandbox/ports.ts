import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { connect, createServer, type Server, type Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Sandbox } from "./sandbox.ts";

const SOCKETS = "/conductor/ports";

/** Runs inside: listens on each port of the command's own loopback, and then starts the command. */
const RELAY = `
const net = require("node:net");
const [ports, program, ...args] = process.argv.slice(1);
const listen = (port, host) => new Promise((done) => {
  net.createServer({ allowHalfOpen: true }, (near) => {
    const far = net.connect({ path: "${SOCKETS}/" + port, allowHalfOpen: true });
    near.on("error", () => far.destroy()).pipe(far).on("error", () => near.destroy()).pipe(near);
  }).on("error", done).listen(Number(port), host, done);
});
Promise.all(ports.split(",").flatMap((port) => [listen(port, "127.0.0.1"), listen(port, "::1")])).then(() => {
  require("node:child_process").spawn(program, args, { stdio: "inherit" })
    .on("error", (error) => { console.error(error.message); process.exit(127); })
    .on("exit", (code, signal) => process.exit(code ?? 128 + require("node:os").constants.signals[signal]));
});
`;

type Confine = Sandbox["confine"];

/** Carries the granted ports into a sandbox's private network. Unix sockets cross its border, since they are files. */
export function withPorts(confine: Confine): Confine {
  return async (command, access) => {
    const { ports, network } = access.grants;
    if (network || ports.length === 0) return confine(command, access);
    // A socket's path may be only 108 bytes long.
    const folder = await mkdtemp(join(tmpdir().length > 60 ? "/tmp" : tmpdir(), "conductor-ports-"));
    const open = new Set<Socket>();
    const servers = ports.map((port) => forwarder(port, open).listen(join(folder, String(port))));
    const close = async (): Promise<void> => {
      for (const server of servers) server.close();
      for (const socket of open) socket.destroy();
      await rm(folder, { recursive: true, force: true }).catch(() => {});
    };
    try {
      await Promise.all(servers.map((server) => once(server, "listening")));
      const confined = await confine([process.execPath, "-e", RELAY, "--", ports.join(","), ...command], {
        ...access,
        mounts: [...access.mounts, { source: folder, path: SOCKETS, mode: "read" }],
      });
      return { ...confined, release: () => confined.release().then(close) };
    } catch (error) {
      await close();
      throw error;
    }
  };
}

function forwarder(port: number, open: Set<Socket>): Server {
  return createServer({ allowHalfOpen: true }, (near) => {
    const far = connect({ port, host: "localhost", autoSelectFamily: true, allowHalfOpen: true });
    for (const [from, to] of [
      [near, far],
      [far, near],
    ] as const) {
      open.add(from);
      from
        .on("error", () => to.destroy())
        .on("close", () => open.delete(from))
        .pipe(to);
    }
  }).unref();
}
