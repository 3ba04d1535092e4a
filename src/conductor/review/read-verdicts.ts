import { z } from "zod";
import { entriesIn } from "./entries.ts";

const LONGEST_TEXT = 8000;

const text = z
  .union([z.string().trim().max(LONGEST_TEXT), z.number().transform(String)])
  .optional()
  .catch(undefined);
const verdict = z.object({ id: z.coerce.number().optional(), command: text, shows: text, reason: text });

/** A verifier's word on one finding: a command and what it prints, or the reason that there is none. */
export type Verdict = { command: string; shows: string } | { reason: string };

/** By the finding's id, those that can be read. Of two for one id, the later stands. */
export function readVerdicts(reply: string, ids: readonly number[]): Map<number, Verdict> {
  const verdicts = new Map<number, Verdict>();
  for (const entry of entriesIn(reply, /^(?:results|findings)$/, /^(?:id|command|reason)$/) ?? []) {
    const {
      id = ids.length === 1 ? ids[0] : undefined,
      command,
      shows,
      reason,
    } = verdict.safeParse(entry).data ?? {};
    if (id === undefined) continue;
    if (command && shows) verdicts.set(id, { command, shows });
    else if (reason) verdicts.set(id, { reason });
  }
  return verdicts;
}
