import { z } from "zod";
import { parseJsonAs } from "../../text/json.ts";

const entry = z.object({
  name: z.string().min(1),
  status: z.enum(["passed", "skipped", "failed", "unloaded"]),
  message: z.string().optional(),
});

/** A result as a runner gave it. Its name may be another's too, and its message is of any length. */
export type Entry = z.infer<typeof entry>;

/** The lines of JSON that have this shape. A runner that was killed may have left half a line. */
export function linesAs<Line>(schema: z.ZodType<Line>, text: string): Line[] {
  return text.split("\n").flatMap((line) => (line.startsWith("{") && parseJsonAs(schema, line)) || []);
}

/** Reads what our hooks in Node and Python write. */
export function hookEntries(text: string): Entry[] {
  return linesAs(entry, text);
}
