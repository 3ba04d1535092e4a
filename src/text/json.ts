import type { z } from "zod";

/** Undefined if `text` is not JSON. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** Undefined if `text` is not JSON of this shape. */
export function parseJsonAs<Value>(schema: z.ZodType<Value>, text: string): Value | undefined {
  const json = parseJson(text);
  return json === undefined ? undefined : schema.safeParse(json).data;
}

/** A model whose provider enforces no format often puts its JSON in a code block, which no client parses. */
export function jsonText(text: string): string {
  const inner = /^```(?:json)?\r?\n([^]*)```$/i.exec(text.trim())?.[1]?.trim();
  return inner && parseJson(inner) !== undefined ? inner : text;
}
