import type { TokenUsage } from "./pricing.ts";

/** Why a request failed. The kind alone decides what the pool does next. */
export type Fault =
  /** Retried after `retryAfterMs`, or with backoff. */
  | "rate_limit"
  /** A 5xx, a reset, a stall, or a reply that is not the protocol. Retried with backoff. */
  | "outage"
  /** A parameter was refused and the model has changed what it sends. Retried at once. */
  | "adapted"
  /** Retried with less context. */
  | "context_overflow"
  /** The server takes no request with tools. The step is asked again without them. */
  | "no_tools"
  /** This request will never work, though others may. */
  | "rejected"
  /** No request will work until someone acts: the worker is rested. */
  | "bad_key"
  | "no_quota"
  | "no_model";

export interface ModelErrorDetails {
  /** True only when the request is known to have cost nothing: an HTTP error status, or no connection. */
  free?: boolean;
  /** What the server reported before it failed, if that is the whole of it. */
  usage?: TokenUsage;
  retryAfterMs?: number;
  /** The server is there, but not this model, so another of its models may work. */
  ofModel?: boolean;
  /** @internal A tool was refused and is given up. Servers name one at a time, so this may happen for each. */
  ofTool?: boolean;
}

/** Holds no `cause`: SDK errors carry headers and request bodies, which must not travel. */
export class ModelError extends Error {
  override readonly name = "ModelError";
  readonly fault: Fault;
  readonly details: ModelErrorDetails;

  constructor(fault: Fault, message: string, details: ModelErrorDetails = {}) {
    super(message);
    this.fault = fault;
    this.details = details;
  }
}
