import { z } from "zod";

const lenientText = z.union([z.string(), z.number()]).optional().catch(undefined);

/** The categories for which Azure's filter stopped a prompt or a reply. */
export const filteredCategories = z
  .record(z.string(), z.object({ filtered: z.boolean() }).catch({ filtered: false }))
  .transform((results) => Object.keys(results).filter((category) => results[category]?.filtered))
  .optional()
  .catch(undefined);

const errorFields = z.object({
  message: lenientText,
  type: lenientText,
  code: lenientText,
  status: lenientText,
  param: lenientText,
  details: z.unknown().optional(),
  /** OpenRouter keeps the upstream server's own words here. */
  metadata: z.object({ raw: z.string() }).optional().catch(undefined),
  innererror: z.object({ content_filter_result: filteredCategories }).optional().catch(undefined),
  /** Servers built on FastAPI. Each entry also has the refused input, which is not read. */
  detail: z
    .union([z.string(), z.array(z.object({ loc: z.array(lenientText), msg: z.string() }))])
    .optional()
    .catch(undefined),
});

/** Where a validation error starts to repeat the request. */
const ECHO = /['"]input['"]:|input_value=/;
const MAX_MESSAGE = 4000;

/**
 * An error as a server reported it, in one shape for all APIs. It is read from the reply itself because
 * each SDK loses a part: the headers, the body, or the status.
 */
export class ApiFailure extends Error {
  /** The HTTP status or, for an error inside a 200, the status that its body names. */
  readonly status: number | undefined;
  /** The server answered with an error status, so it billed nothing. */
  readonly free: boolean;
  /** The message with every code and detail, for matching. */
  readonly text: string;
  readonly retryAfterMs: number | undefined;

  constructor(body: unknown, response?: Response) {
    const fields = fieldsOf(body);
    super(messageIn(fields));
    const named = Number(fields.code);
    this.free = response !== undefined && !response.ok;
    this.status = this.free ? response?.status : named >= 400 && named < 600 ? named : undefined;
    const details = JSON.stringify(fields.details)?.slice(0, MAX_MESSAGE);
    const labels = [fields.param, fields.type, fields.code, fields.status, details];
    this.text = [this.message, ...labels].filter(Boolean).join(" | ");
    this.retryAfterMs = retryDelay(response?.headers, this.text);
  }
}

function fieldsOf(body: unknown): z.infer<typeof errorFields> {
  // An error page says nothing that its status does not.
  if (typeof body === "string") return /^\s*</.test(body) ? {} : { message: body };
  if (Array.isArray(body)) return fieldsOf(body[0]);
  if (body instanceof Object && "error" in body && body.error) return fieldsOf(body.error);
  return errorFields.safeParse(body).data ?? {};
}

function messageIn({ message, metadata, detail, innererror }: z.infer<typeof errorFields>): string {
  const details = Array.isArray(detail) ? detail.map(({ loc, msg }) => `${loc.join(".")}: ${msg}`) : [detail];
  const filtered = innererror?.content_filter_result?.join(", ");
  const whole = [filtered && `Filtered for ${filtered}.`, message, metadata?.raw, ...details]
    .filter(Boolean)
    .join(" ")
    .slice(0, MAX_MESSAGE);
  return whole.split(ECHO, 1).join("").trim();
}

function retryDelay(headers: Headers | undefined, text: string): number | undefined {
  const after = headers?.get("retry-after") ?? "";
  const delay = [
    numberIn(headers?.get("retry-after-ms")),
    numberIn(after) * 1000,
    /[a-z]/i.test(after) ? Date.parse(after) - Date.now() : Number.NaN,
    numberIn(/"retryDelay":"([\d.]+)s"/.exec(text)?.[1]) * 1000,
  ].find(Number.isFinite);
  return delay === undefined ? undefined : Math.max(0, Math.ceil(delay));
}

function numberIn(text: string | null | undefined): number {
  return text ? Number(text) : Number.NaN;
}
