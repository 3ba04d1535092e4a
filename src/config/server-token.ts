// The token that a server on loopback asks for, when the user gives none. It is kept, so that clients are set up once.
import { randomBytes, randomUUID } from "node:crypto";
import { existsSync, linkSync, mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { z } from "zod";
import { ConductorError, messageOf } from "../errors.ts";

const tokenFile = z.object({ version: z.literal(1), token: z.string().regex(/^[\w-]{20,}$/) });

/** By this name, it is also refused as an attachment. */
export function tokenPath(home: string): string {
  return join(home, "keys", "server-token.key");
}

/** Undefined if there is none that can be read. */
export function keptToken(home: string): string | undefined {
  try {
    return tokenFile.parse(JSON.parse(readFileSync(tokenPath(home), "utf8"))).token;
  } catch {
    // The parser's own message would quote the file.
    return undefined;
  }
}

/** The kept token, which is made now if there is none. */
export function keepToken(home: string): string {
  const path = tokenPath(home);
  const unusable = (why: string): ConductorError =>
    new ConductorError(
      "unavailable",
      `The server's token cannot be kept in ${path}: ${why}, or set CONDUCTOR_TOKEN.`,
    );
  try {
    if (!existsSync(path)) create(path);
  } catch (error) {
    // Another server may have been first.
    if (!existsSync(path)) throw unusable(`${messageOf(error)}. Make the folder writable`);
  }
  const { mode, uid } = statSync(path);
  if (process.getuid && ((mode & 0o077) !== 0 || uid !== process.getuid())) {
    throw unusable("other users can read that file. Delete it to get a new token");
  }
  const token = keptToken(home);
  if (token) return token;
  throw unusable("that file is damaged, or from a newer version. Delete it to get a new token");
}

function create(path: string): void {
  const file: z.infer<typeof tokenFile> = { version: 1, token: randomBytes(24).toString("hex") };
  const draft = `${path}.${randomUUID()}.key`;
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  // The home folder may lie in a project, or among dotfiles that are committed.
  writeFileSync(join(dirname(path), ".gitignore"), "*\n", { mode: 0o600 });
  try {
    writeFileSync(draft, `${JSON.stringify(file)}\n`, { mode: 0o600, flush: true });
    // A link appears whole, and unlike a rename it never replaces the token that another server has just made.
    linkSync(draft, path);
  } finally {
    rmSync(draft, { force: true });
  }
}
