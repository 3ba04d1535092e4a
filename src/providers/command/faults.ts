import { stripVTControlCharacters } from "node:util";
import type { ProcessResult } from "../../system/run-process.ts";
import { endingOf } from "../../system/run-program.ts";
import { cutMiddle } from "../../text/shorten.ts";
import { type Fault, ModelError } from "../../model/model-error.ts";
import type { AgentFailure, AgentReply } from "./agent.ts";

const QUOTED_CHARACTERS = 600;
/** What shells and `env` exit with when they cannot run a program. */
const CANNOT_RUN = [126, 127];

/** The CLIs word these themselves, often with no status or a misleading one. The first match decides. */
const FAULTS_BY_WORDING: [RegExp, Fault][] = [
  [/prompt is too long|context.(window|length)|exceeds the maximum number of tokens/i, "context_overflow"],
  [
    /usage.limit|hit your .{0,20}limit|credit balance|(insufficient|daily).quota|quota exceeded\. check/i,
    "no_quota",
  ],
  [
    /not logged in|\/login|(log|sign) in again|auth method|must specify the \w+_API_KEY|api key not valid|invalid api key/i,
    "bad_key",
  ],
  [/model.{0,80}(not found|not exist|not supported)/i, "no_model"],
];
const FAULTS_BY_STATUS: Record<number, Fault> = {
  400: "rejected",
  401: "bad_key",
  402: "no_quota",
  403: "bad_key",
  404: "no_model",
  413: "context_overflow",
  429: "rate_limit",
};
const REFUSED_FLAG = /(unknown (option|argument|feature)|unexpected argument).*/i;

/** A program that failed, and said why only in its own way. */
export function exitFault(program: string, result: ProcessResult): ModelError {
  const fault = CANNOT_RUN.includes(result.exitCode ?? 0) ? "no_model" : "outage";
  return new ModelError(fault, `${program} ${endingOf(result, "")}${lastWords(result)}`);
}

/** An agent whose output was not its protocol. */
export function protocolFault(program: string, result: ProcessResult): ModelError {
  const [refusal] = REFUSED_FLAG.exec(result.stderr) ?? [];
  if (refusal) {
    const fix = `Update ${program}, or set "replaceFlags" to flags that this version takes.`;
    return new ModelError("no_model", `${program} refused a flag (${quote(refusal)}). ${fix}`, {
      free: true,
    });
  }
  if (result.exitCode !== 0) return exitFault(program, result);
  return new ModelError(
    "outage",
    `${program} did not print the JSON that it was asked for${lastWords(result)}`,
  );
}

/** A failure that the agent reported. */
export function agentFault(program: string, { error, status }: AgentFailure): ModelError {
  const said = quote(error);
  const worded = FAULTS_BY_WORDING.find(([wording]) => wording.test(said))?.[1];
  const fault = worded ?? FAULTS_BY_STATUS[status ?? 0] ?? "outage";
  const fix =
    fault === "bad_key" ? ` (To fix it, run ${program} and log in, or name a key in "passEnv".)` : "";
  // An outage or a limit can strike after part of a reply was made.
  const free = fault !== "outage" && fault !== "rate_limit";
  return new ModelError(fault, `${program} failed: ${said}${fix}`, { free });
}

/** An agent that answered without having seen the project. */
export function toollessFault(program: string, { usage }: AgentReply): ModelError {
  const fix = `Update ${program}, and see that none of its policies forbids MCP servers.`;
  return new ModelError("no_model", `${program} did not load the tools for the project. ${fix}`, { usage });
}

/** Gemini names this error only in its stack trace, or in a field that its other errors lack. */
export function ineligibleFault(program: string, { stdout, stderr }: ProcessResult): ModelError | undefined {
  if (!`${stdout}${stderr}`.includes("IneligibleTierError")) return undefined;
  const fix = 'Give the worker a key with "passEnv": ["GEMINI_API_KEY"], or use the google provider.';
  return new ModelError("bad_key", `${program} no longer serves personal accounts. ${fix}`, { free: true });
}

function lastWords({ stdout, stderr }: ProcessResult): string {
  const said = quote(stderr) || quote(stdout);
  return said ? `: ${said}` : ", and printed nothing.";
}

/** Cuts only between words, so that a key is never split into parts that the pool would not know to hide. */
function quote(text: string): string {
  const flat = stripVTControlCharacters(text).replace(/\s+/g, " ").trim();
  const [head = "", gap, tail = ""] = cutMiddle(flat, QUOTED_CHARACTERS).split("\n");
  if (gap === undefined) return flat;
  const tailStart = tail.indexOf(" ");
  return `${head.slice(0, head.lastIndexOf(" ") + 1)}[…]${tailStart < 0 ? "" : tail.slice(tailStart)}`;
}
