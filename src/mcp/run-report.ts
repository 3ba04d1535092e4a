import type { CallToolResult } from "@modelcontextprotocol/server";
import { z } from "zod";
import { gitApplyCaveat } from "../checks/tested-project.ts";
import { SEVERITIES } from "../domain/finding.ts";
import { type PatchEvidence, VERDICTS } from "../domain/patch-evidence.ts";
import { needsForce } from "../domain/verdict.ts";
import { ConductorError } from "../errors.ts";
import { Failures } from "../events/failures.ts";
import { coverageLine, levelLines, rulingLine, statusLine, workerLabel } from "../events/outline.ts";
import {
  applyCommand,
  hiddenKeyNote,
  otherPatches,
  sandboxLine,
  unchangedLine,
  verdictLine,
} from "../events/patch-notes.ts";
import { type Result, SKIPPED_FILE, type StepResult, stepsOf } from "../events/result.ts";
import type { RunRecord } from "../events/run-record.ts";
import { bestEffort } from "../system/best-effort.ts";
import { countOf, formatUsd, listOf } from "../text/format.ts";
import { oneLine } from "../text/shorten.ts";
import { advice, answerCheck } from "./advice.ts";
import { pageOf } from "./page.ts";
import type { Stored } from "./service.ts";
import type { Call } from "./tool.ts";

const MOST_STEPS = 12;
const MOST_WARNINGS = 6;
const MOST_TESTS = 20;
const MOST_FINDINGS = 30;
/** A client of an older revision refuses a result that holds a link. */
const LINKS_SINCE = "2025-06-18";

export const usageOutput = z.object({
  calls: z.int(),
  inputTokens: z.int(),
  outputTokens: z.int(),
  usd: z.number(),
  seconds: z.number(),
});

const testNames = z.array(z.string());

export const runOutput = z.object({
  id: z.string(),
  status: z.enum(["running", "waiting", "done", "partial", "failed", "cancelled", "interrupted"]),
  verdict: z.string().optional().describe("What was and was not shown of the patch."),
  evidence: z
    .object({
      verdict: z.enum(VERDICTS),
      command: z.string().optional(),
      fixed: testNames,
      broken: testNames,
      stillFailing: testNames,
      flaky: testNames,
    })
    .optional(),
  // Some clients refuse a union of types, so it has only a rule that null passes too.
  answer: z
    .unknown()
    .meta({ maxLength: 1_000_000 })
    .describe("One page of the answer, or of the reply of `step`. Null when there is none."),
  step: z.string().optional(),
  nextOffset: z.int().optional().describe("Pass it to get_run as `offset` for the next page."),
  next: z.string().optional().describe("What to do now."),
  patch: z.string().optional().describe("The path of the change, a diff."),
  findings: z
    .array(
      z.object({
        file: z.string(),
        line: z.int(),
        severity: z.enum(SEVERITIES),
        title: z.string(),
        detail: z.string(),
        confirmed: z.boolean(),
      }),
    )
    .optional(),
  coverage: z.object({ read: z.int(), total: z.int() }).optional(),
  levels: z
    .array(
      z.object({
        depth: z.int(),
        calls: z.int(),
        usd: z.number(),
        reservedUsd: z.number().optional(),
        changedAnswer: z.boolean(),
      }),
    )
    .optional(),
  sandbox: z.string().optional(),
  stoppedBy: z.string().optional(),
  error: z.string().optional(),
  checkPassed: z.boolean().optional().describe("The check's verdict on the answer."),
  warnings: z.array(z.string()),
  usage: usageOutput,
  steps: z.array(
    z.object({
      path: z.string(),
      worker: z.string(),
      subtask: z.string(),
      status: z.string(),
      error: z.string().optional(),
    }),
  ),
  stepsLeftOut: z.int().optional(),
  uri: z.string().describe("The whole run, as a resource."),
});
type RunOutput = z.infer<typeof runOutput>;

export function runUri(id: string): string {
  return `conductor://runs/${id}`;
}

interface ReportOptions {
  step?: string;
  offset?: number;
  setupNote?: string;
  isRepeat?: boolean;
}

/** Some clients show a model only the text and some only `structuredContent`, so each holds everything. */
export function runReport(
  record: RunRecord,
  { runs }: Stored,
  { client }: Call,
  { step, offset = 0, setupNote, isRepeat }: ReportOptions = {},
): CallToolResult {
  const { result } = record;
  const { id, status, stoppedBy, error, usage } = result;
  // While a run goes on, its latest step is no answer, and must not be read as one.
  const answer = status === "running" ? null : result.answer;
  const asked = step === undefined ? undefined : stepAt(record, step);
  const whole = asked ? asked.reply : answer;
  const page = whole === null ? undefined : pageOf(whole, offset, client.pageBytes);
  const isFirstPage = offset === 0;
  const saved = status === "running" || !isFirstPage ? {} : runs.files.savePatch(result);
  const patchWarnings = saved.failure
    ? [`The patch is only in the run's resource, as it could not be saved: ${saved.failure}`]
    : [];
  const isWhole = isFirstPage && status !== "running" && step === undefined;
  const evidence = isWhole ? result.evidence : undefined;
  const check = record.answer?.check;
  const output: RunOutput = {
    id,
    status,
    verdict: evidence ? verdictLine(check) : unchangedLine(isWhole ? check : undefined),
    evidence: evidence && fewTests(evidence),
    answer: page?.text ?? null,
    step,
    nextOffset: page?.nextOffset,
    next: advice(result, {
      step: asked,
      isFirstPage,
      nextOffset: page?.nextOffset,
      setupNote,
      isRepeat,
      remark: saved.path ? howToApply(record) : whyFailed(record, runs),
    }),
    patch: saved.path,
    findings: (isWhole ? result.findings : undefined)
      ?.slice(0, MOST_FINDINGS)
      .map(({ file, line, severity, title, detail, confirmed }) => ({
        file,
        line,
        severity,
        title,
        detail: oneLine(detail, 200),
        confirmed,
      })),
    coverage: isWhole ? result.coverage : undefined,
    levels: isWhole ? result.levels : undefined,
    sandbox: isFirstPage && status !== "running" ? sandboxLine(result) : undefined,
    stoppedBy,
    error: error && oneLine(error, 1000),
    // The verdict on another step says nothing of this patch.
    checkPassed:
      check?.optional && !needsForce(check) && !check.passed
        ? undefined
        : (result.patch || check ? check : answerCheck(result))?.passed,
    warnings: isFirstPage ? fewWarnings([...patchWarnings, ...record.warningsByWeight]) : [],
    usage: { ...usage },
    ...(isFirstPage ? outline(result) : { steps: [] }),
    uri: runUri(id),
  };
  const content: CallToolResult["content"] = [{ type: "text", text: summary(record, output) }];
  if (page) content.unshift({ type: "text", text: page.text });
  if (output.verdict) content.unshift({ type: "text", text: output.verdict });
  if (client.protocolVersion >= LINKS_SINCE) {
    content.push({ type: "resource_link", uri: output.uri, name: `Run ${id}`, mimeType: "application/json" });
  }
  return { content, structuredContent: output, isError: status === "failed" && step === undefined };
}

function howToApply(record: RunRecord): string | undefined {
  const { id, patch, evidence } = record.result;
  const check = record.answer?.check;
  if (needsForce(check))
    return evidence?.reason?.includes("--protect")
      ? "Only the user can allow that change to the tests, so ask them."
      : undefined;
  const command = `"${applyCommand(id, check)}"`;
  const note = hiddenKeyNote(patch);
  const others = otherPatches(record);
  return [
    note ? `${note} Read it, then run ${command}.` : `Read the patch, then run ${command} or git apply.`,
    evidence?.verdict === "untested" && "It is untested, so test it.",
    !note && gitApplyCaveat(record.spec),
    others.length > 0 && `Other patches, for --step: ${listOf(others, 3)}.`,
  ]
    .filter(Boolean)
    .join(" ");
}

/** The verdict's words have the whole counts. */
function fewTests({
  verdict,
  command,
  fixed,
  broken,
  stillFailing,
  flaky,
}: PatchEvidence): RunOutput["evidence"] {
  const few = (names: readonly string[]): string[] =>
    names.slice(0, MOST_TESTS).map((name) => oneLine(name, 150));
  return {
    verdict,
    command: command ?? undefined,
    fixed: few(fixed),
    broken: few(broken),
    stillFailing: few(stillFailing),
    flaky: few(flaky),
  };
}

function whyFailed({ result, spec }: RunRecord, runs: Stored["runs"]): string | undefined {
  if (result.status !== "failed") return undefined;
  const failures = new Failures();
  for (const event of bestEffort(() => runs.store.events(result.id)) ?? []) failures.apply(event);
  const described = failures.describeIfAll(spec.workers);
  return described && `${described.what} ${described.advice}`;
}

/** A record's clock stands at its last event, so a run that goes on is shown without its time. */
export function stateLine(result: Result): string {
  const { calls, usd } = result.usage;
  return result.status === "running"
    ? `running: ${countOf(calls, "call")} and ${formatUsd(usd)} so far`
    : statusLine(result);
}

/** Skipped files share one warning, or those of a single folder would crowd out every other. */
export function fewWarnings(warnings: readonly string[]): string[] {
  const others = warnings.filter((warning) => !warning.startsWith(SKIPPED_FILE));
  const skipped = warnings
    .filter((warning) => warning.startsWith(SKIPPED_FILE))
    .map((warning) => warning.slice(SKIPPED_FILE.length));
  const shown = others.slice(0, MOST_WARNINGS).map((warning) => oneLine(warning, 300));
  if (others.length > shown.length) shown.push(`And ${others.length - shown.length} more.`);
  if (skipped.length > 0) shown.push(oneLine(SKIPPED_FILE + skipped.join(" "), 600));
  return shown;
}

function stepAt(record: RunRecord, path: string): StepResult {
  const step = record.step(path);
  if (step) return step;
  const paths = [...stepsOf(record.result.rounds)].map((known) => known.path).join(", ");
  throw new ConductorError(
    "invalid_input",
    `step: this run has no step "${oneLine(path, 40)}". ${paths ? `Use one of: ${oneLine(paths, 400)}.` : "It has no steps yet."}`,
  );
}

/** Of a large tree, the steps whose worker failed are kept first, and then the last ones. */
function outline({ rounds, status }: Result): Pick<RunOutput, "steps" | "stepsLeftOut"> {
  // A search plans more attempts than it needs. Listed as cancelled, they would read as trouble.
  const all = [...stepsOf(rounds)].filter((step) => status !== "done" || step.status !== "cancelled");
  const hadTrouble = (step: StepResult): number =>
    Number(step.status === "failed" || "plannedWorker" in step);
  const kept = new Set(all.toSorted((a, b) => hadTrouble(a) - hadTrouble(b)).slice(-MOST_STEPS));
  const steps = all
    .filter((step) => kept.has(step))
    .map((step) => ({
      path: step.path,
      worker: workerLabel(step),
      subtask: step.ruling ? oneLine(rulingLine(step.ruling), 160) : oneLine(step.subtask, 50),
      status: step.status,
      error: step.error && oneLine(step.error, 120),
    }));
  return { steps, stepsLeftOut: all.length - steps.length || undefined };
}

function summary(record: RunRecord, output: RunOutput): string {
  const { result } = record;
  const { id, next, patch, sandbox, error, checkPassed, steps, stepsLeftOut, warnings, uri } = output;
  return [
    `Run ${id} ${stateLine(result)}. In full: ${uri}`,
    next,
    error && `Error: ${error}`,
    checkPassed !== undefined && `The check ${checkPassed ? "passed" : "FAILED"}.`,
    patch && `Nothing was edited. The patch is in: ${patch}`,
    sandbox,
    output.coverage && coverageLine(record),
    ...(output.levels ? levelLines(result) : []),
    ...steps.map((step) => `${step.path} ${step.worker}, ${step.status}: ${step.error ?? step.subtask}`),
    stepsLeftOut && `And ${stepsLeftOut} more steps.`,
    ...warnings.map((warning) => `Warning: ${warning}`),
  ]
    .filter(Boolean)
    .join("\n");
}
