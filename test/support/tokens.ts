// Tokens are put together here, so that the repository holds none for a scanner to flag.
import { createHash } from "node:crypto";

/** Letters and digits that look random, and are the same for the same seed. */
export function noise(length: number, seed: string | number = "") {
  return createHash("shake256", { outputLength: length * 2 })
    .update(String(seed))
    .digest("base64")
    .replace(/[+/=]/g, "")
    .slice(0, length);
}

export const githubToken = (seed: string | number = "") => ["ghp", noise(36, seed)].join("_");
export const databaseUrl = (login: string, scheme = "postgres") =>
  `${scheme}://${login}@db.internal:5432/app`;
