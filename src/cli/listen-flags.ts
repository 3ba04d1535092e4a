import { fstatSync } from "node:fs";
import type { Command } from "commander";
import { z } from "zod";
import { homeFolder } from "../config/location.ts";
import { keepToken, tokenPath } from "../config/server-token.ts";
import { ConductorError } from "../errors.ts";
import type { Address } from "../http/listen.ts";
import { numberFlag } from "./flags.ts";

export interface ListenFlags {
  host: string;
  port: number;
  token: boolean;
}

interface Access {
  address: Address;
  /** Tells the user what callers must send. */
  notice: string;
  /** The token, if it is ours to show. The user's own may guard more than this machine, and is never printed. */
  shown?: string;
}

export function addListenFlags(command: Command): Command {
  return command
    .option("--host <address>", "where to listen; any but loopback needs $CONDUCTOR_TOKEN", "127.0.0.1")
    .option("--port <n>", "the port, or 0 for any free one", numberFlag(z.int().min(0).max(65_535)), 8484)
    .option("--no-token", "let in every user and program of this machine; on loopback only");
}

export async function accessOf({ host, port, token: wantsToken }: ListenFlags): Promise<Access> {
  const { isLoopback } = await import("../http/guards.ts");
  if (!wantsToken) {
    if (!isLoopback(host)) {
      throw new ConductorError(
        "invalid_input",
        "--no-token is for loopback only. Leave it out, or leave out --host.",
      );
    }
    const notice = "There is no token: every user of this machine can read your runs and spend your keys.";
    return { address: { host, port }, notice };
  }
  const given = process.env.CONDUCTOR_TOKEN?.trim();
  // Beyond loopback, `listen` refuses to start unless the user has chosen a token.
  if (given || !isLoopback(host)) {
    return {
      address: { host, port, token: given },
      notice: "Callers send CONDUCTOR_TOKEN as their API key.",
    };
  }
  const home = homeFolder(process.env);
  const token = keepToken(home);
  const address = { host, port, token };
  const notice = `Callers send the token as their API key (Authorization: Bearer). It is kept as "token" in the JSON file ${tokenPath(home)}.`;
  return isStderrALog()
    ? { address, notice }
    : { address, notice: `Token: ${token}\n${notice}`, shown: token };
}

/** A file or systemd's journal keeps what it is told, where other users may read it. */
function isStderrALog(): boolean {
  const stderr = fstatSync(2);
  return stderr.isFile() || process.env.JOURNAL_STREAM === `${stderr.dev}:${stderr.ino}`;
}
