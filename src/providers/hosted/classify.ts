import { messageOf, systemCodeOf } from "../../errors.ts";
import { oneLine } from "../../text/shorten.ts";
import { type Fault, ModelError, type ModelErrorDetails } from "../../model/model-error.ts";
import type { ApiFailure } from "./api-failure.ts";
import type { Target } from "./target.ts";

interface Rule {
  fault: Fault;
  statuses?: readonly number[];
  /** Servers disagree on statuses, and an error inside a stream has none, so the words count too. */
  words?: RegExp;
  ofModel?: true;
  explain(target: Target): string;
}

const refused = ({ origin }: Target): string => `${origin} refused the request.`;

const keyRefused = ({ origin, key, signIn }: Target): string => {
  if (signIn) return `${origin} refused the credentials. ${signIn}`;
  return key
    ? `${origin} refused the key in ${key.variable}. Set it to a key that may use this model.`
    : `${origin} wants a key. Name the variable that holds it in "apiKeyEnv".`;
};

const notServed = ({ origin, model }: Target): string =>
  `${origin} does not serve the model "${model}". Set the worker's "model" to one that it does.`;

const WRONG_ADDRESS: Rule = {
  fault: "no_model",
  explain: ({ origin, addressRule }) => `${origin} has no API at this address. ${addressRule}`,
};

/** A base URL that holds the route which the SDK adds. */
const WHOLE_ROUTE = /\/(?:completions|responses|messages|models(?:\/.*)?)$/;

/** The first rule that matches counts. */
const RULES: readonly Rule[] = [
  {
    fault: "no_quota",
    statuses: [402],
    words:
      /insufficient_quota|spend_limit|billing_(?:error|hard_limit|not_active)|credit balance|insufficient balance|api usage limits|credits are depleted|spend(?:ing)? cap|"quotaId":"\w*PerDay|limit: 0\b/i,
    explain: ({ origin, key }) =>
      `${key ? `The key in ${key.variable}` : "The account"} has no quota left at ${origin}. Add credit, or wait for the quota to reset.`,
  },
  {
    fault: "bad_key",
    statuses: [401],
    words:
      /api_key_invalid|invalid_api_key|authentication_error|api key (?:not valid|expired)|incorrect api key/i,
    explain: keyRefused,
  },
  {
    fault: "context_overflow",
    statuses: [413],
    words:
      /context[ _](?:length|window|size|limit)|(?:prompt|input) is too long|input token count.{0,40}exceeds|maximum (?:prompt|model) length|request.too.large|string_above_max_length/i,
    explain: ({ model }) => `The prompt is too long for "${model}". Send less, or set "contextTokens".`,
  },
  {
    fault: "rate_limit",
    statuses: [429],
    words: /rate_limit|slow_down|resource_exhausted|throttlingException/i,
    explain: ({ origin }) =>
      `${origin} is limiting the rate of requests. If this lasts, lower "concurrency" or set "requestsPerMinute".`,
  },
  {
    fault: "no_tools",
    words:
      /not support (?:tools|tool[ _](?:use|call)|function[ _]call)|(?<!(?:parallel|multiple|streaming|forced).)(?:tools|tool[ _](?:use|call\w*)|function[ _]call\w*)['"`]? (?:is|are) (?:currently )?(?:not supported|unsupported|not enabled)|--enable-auto-tool-choice|--tool-call-parser|tools.{0,20}requires --jinja|no endpoints found that support tool|(?:unsupported|unrecognized|unknown) (?:request )?(?:param\w*|argument|field)(?: supplied)?:? ['"`\\]*tools\b(?![.[])/i,
    explain: ({ origin, model }) => `${origin} takes no tools for "${model}".`,
  },
  // OpenRouter answers these with 403 and 404, though the next request may work.
  {
    fault: "rejected",
    words: /requires moderation|no endpoints found that (?:support|can)/i,
    explain: refused,
  },
  {
    fault: "no_model",
    ofModel: true,
    words:
      /data.(?:retention|policy|sharing)|(?:not have|n't have|no) access to (?:the |this )?model|verified to use (?:the|this) model|(?:not|no longer) available (?:to|for) (?:new users|your)/i,
    explain: ({ origin, model }) =>
      `${origin} does not let this account use "${model}". Change the account's settings, or the worker's "model".`,
  },
  {
    fault: "no_model",
    ofModel: true,
    statuses: [404, 405, 410],
    words:
      /model_not_found|not_found_error|decommissioned|(?:not a valid|invalid|unknown) model|model not exist|model identifier is invalid|on-demand throughput isn|model \S+ (?:does not exist|not found|has been (?:deprecated|retired))/i,
    explain: notServed,
  },
  { fault: "bad_key", statuses: [403], explain: keyRefused },
  {
    fault: "no_model",
    statuses: [301, 302, 303, 307, 308],
    explain: ({ origin }) =>
      `${origin} redirects elsewhere, and keys do not follow. Set "baseURL" to the final address.`,
  },
  {
    fault: "no_model",
    statuses: [508],
    explain: ({ origin }) => `${origin} would call itself. Point "baseURL" at a model's server.`,
  },
  {
    fault: "outage",
    statuses: [407],
    explain: () =>
      "The proxy wants a user name and password. Put them in the URL in HTTPS_PROXY or HTTP_PROXY.",
  },
];

const PASSING_STATUSES = [408, 409, 424, 425, 499];

/** `prompt` is only looked for, so that a server that repeats it is not quoted. */
export function classifyFailure(
  failure: ApiFailure,
  target: Target,
  prompt: string,
  cost: ModelErrorDetails,
): ModelError {
  const { status, text, retryAfterMs } = failure;
  const rule: Rule =
    (isWrongAddress(failure, target) ? WRONG_ADDRESS : undefined) ??
    RULES.find(({ statuses, words }) => statuses?.includes(status ?? 0) || words?.test(text)) ??
    (isRefusedRequest(failure)
      ? { fault: "rejected", explain: refused }
      : { fault: "outage", explain: () => `${target.origin} failed to answer.` });
  const said = [status && `HTTP ${status}`, quote(failure.message, target, prompt)]
    .filter(Boolean)
    .join(": ");
  const message = rule.explain(target) + (said && ` (${said})`);
  return new ModelError(rule.fault, message, { ...cost, retryAfterMs, ofModel: rule.ofModel });
}

/** A server that has the route but not the model says so. */
function isWrongAddress({ status, text }: ApiFailure, { baseURL, model }: Target): boolean {
  if (status !== 404 && status !== 405) return false;
  const namesModel = /model|deployment|no endpoints/i.test(text) || text.split(/[\s"'`]/).includes(model);
  return WHOLE_ROUTE.test(baseURL) || !namesModel;
}

/** The server understood the request and will not take it as it is. */
export function isRefusedRequest({ status, text }: ApiFailure): boolean {
  if (status === undefined) return /invalid_(?:request|argument|prompt)/i.test(text);
  return status >= 400 && status < 500 && !PASSING_STATUSES.includes(status);
}

/** What a gateway's path or a header may hold that works as a key. Servers repeat both in their errors. */
function tokensOf({ baseURL, headers }: Target): string[] {
  const inPath = new URL(baseURL).pathname
    .split("/")
    .filter((part) => /\d|.{16}/.test(part) && !/^v\d[a-z]*\d?$/.test(part));
  const inHeaders = Object.entries(headers)
    .filter(([name]) => /auth|key|token|secret|cookie|organization|project/i.test(name))
    .map(([, value]) => value.replace(/^\w+ /, ""));
  return [...inPath, ...inHeaders].filter(({ length }) => length >= 6);
}

/** A server's own words, fit to show. */
export function quote(message: string, target: Target, prompt: string): string {
  const { key } = target;
  // Before it is shortened: the pool would not recognise half of a key.
  const keyless = key && key.value.length >= 8 ? message.replaceAll(key.value, `[${key.variable}]`) : message;
  const safe = tokensOf(target).reduce((text, token) => text.replaceAll(token, "[hidden]"), keyless);
  const opening = /[^\n"\\]{20,40}/.exec(prompt.slice(0, 1000))?.[0];
  return oneLine(opening ? safe.split(opening, 1).join("") : safe, 240);
}

const NEVER_CONNECTED =
  /^(?:ECONNREFUSED|ENOTFOUND|EAI_AGAIN|UND_ERR_CONNECT_TIMEOUT|UND_ERR_PRX|UND_ERR_INVALID_ARG|ERR_INVALID_URL)/;
const UNTRUSTED = /CERT|UNABLE_TO_VERIFY/;

/** For a failure of the connection itself. */
export function classifyNetworkError(error: unknown, { origin }: Target): ModelError {
  const cause = error instanceof Error && error.cause instanceof Error ? error.cause : error;
  const first: unknown = cause instanceof AggregateError ? cause.errors[0] : cause;
  const code = systemCodeOf(first) ?? "no error code";
  if (UNTRUSTED.test(code)) {
    const fix = "If it is signed by your own authority, name that in NODE_EXTRA_CA_CERTS.";
    return new ModelError("outage", `The certificate of ${origin} is not trusted (${code}). ${fix}`, {
      free: true,
    });
  }
  const proxyRefusal = /^Proxy response \((\d+)\)/.exec(messageOf(first));
  const connecting = first instanceof Error && "syscall" in first && first.syscall === "connect";
  if (proxyRefusal || connecting || NEVER_CONNECTED.test(code)) {
    const why = proxyRefusal ? `the proxy answered ${proxyRefusal[1]}` : code;
    const fix = 'Check that the server is running, "baseURL", and any proxy variables.';
    return new ModelError("outage", `Cannot connect to ${origin} (${why}). ${fix}`, { free: true });
  }
  return new ModelError("outage", `The connection to ${origin} broke before the reply ended (${code}).`);
}
