// A check that cannot work in a copy fails every patch. Each cause needs evidence on this machine beside the output's
// words, since to stop for an ordinary failing test would refuse the very work that was asked for.
import { statSync } from "node:fs";
import { relative, sep } from "node:path";
import type { Workspace } from "../domain/workspace.ts";
import { ConductorError } from "../errors.ts";
import type { Grants } from "../sandbox/sandbox.ts";
import type { Environment } from "../system/environment.ts";
import { runProcess } from "../system/run-process.ts";
import type { Workspaces } from "../workspace/workspaces.ts";
import { type Cause, type Failure, faultLines } from "./causes/failure.ts";
import { historyCauses } from "./causes/history.ts";
import { networkCauses, serviceCauses } from "./causes/network.ts";
import { packageCauses } from "./causes/packages.ts";
import { pathCauses } from "./causes/paths.ts";
import { variableCauses } from "./causes/variables.ts";
import { scriptsOf } from "./check-scripts.ts";

const READ_AT_EACH_END = 2 ** 19;
const MOST_NEEDS = 4;
const PROBE_SECONDS = 20;
const MAKE_FOLDER = 'mkdir -p "$1"';
const MAKE_FILE = 'mkdir -p "${1%/*}" && touch "$1"';

export interface FailedBaseline {
  workspaces: Workspaces;
  /** Where the check has just run. */
  workspace: Workspace;
  command: readonly string[];
  output: string;
  /** Runs the check there again, after these words. Resolves to its output. */
  runAfter(prefix: readonly string[]): Promise<string>;
  /** A remote caller wrote the command, and may not learn from it which files and variables the user has. */
  isRemote?: boolean;
  /** The user's whole environment. */
  env: Environment;
  signal: AbortSignal;
}

/** Throws a `ConductorError` that says what to do, if the check failed for want of something that a copy lacks. */
export async function diagnose(baseline: FailedBaseline): Promise<void> {
  const failure = await failureOf(baseline);
  const packages = await packageCauses(failure);
  const suspected = [
    ...(packages.length > 0 ? packages : await networkCauses(failure)),
    ...serviceCauses(failure),
    ...(baseline.isRemote ? [] : [...(await pathCauses(failure)), ...variableCauses(failure)]),
    ...(await historyCauses(failure)),
  ];
  const causes = await afterTrial(suspected, failure, baseline);
  baseline.signal.throwIfAborted();
  if (causes.length > 0) throw new ConductorError("invalid_config", adviceFor(causes, baseline.workspaces));
}

async function afterTrial(causes: Cause[], failure: Failure, baseline: FailedBaseline): Promise<Cause[]> {
  const standIns = causes.flatMap(({ trial }) => trial?.standIn ?? []);
  if (standIns.length === 0 || process.platform === "win32") return causes;
  const settings: string[] = [];
  for (const standIn of standIns) {
    if ("variable" in standIn) settings.push(`${standIn.variable}=stand-in`);
    else {
      const make = statSync(standIn.path).isDirectory() ? MAKE_FOLDER : MAKE_FILE;
      await failure.succeeds([
        "sh",
        "-c",
        make,
        "sh",
        `./${relative(baseline.workspaces.root, standIn.path)}`,
      ]);
    }
  }
  const again = await failureOf({ ...baseline, output: await baseline.runAfter(["env", ...settings]) });
  return causes.filter(({ trial }) => !trial?.isStillSaid(again));
}

async function failureOf(baseline: FailedBaseline): Promise<Failure> {
  const { workspaces, workspace, command, env, signal } = baseline;
  const { env: given, cwd, release } = await workspace.confine(["true"]);
  await release();
  const ends =
    baseline.output.length > 2 * READ_AT_EACH_END
      ? `${baseline.output.slice(0, READ_AT_EACH_END)}\n${baseline.output.slice(-READ_AT_EACH_END)}`
      : baseline.output;
  // Where the copy is not at the project's path, a way out of it shows the folder in which it lies.
  const mirror = cwd.endsWith(workspaces.root) ? cwd.slice(0, -workspaces.root.length) : "";
  const output = ends.replaceAll(mirror + sep, sep);
  return {
    workspaces,
    command,
    output,
    lines: faultLines(output),
    env,
    given,
    scripts: scriptsOf(command, workspaces),
    succeeds: (probe) =>
      workspace.exec(probe, { signal, timeoutSeconds: PROBE_SECONDS }).then(
        ({ exitCode }) => exitCode === 0,
        // Without the probe's program, as on Windows, there is no evidence of a lack.
        () => true,
      ),
    async isInSources(words) {
      const { rgPath } = await import("@vscode/ripgrep");
      const search = [rgPath, "--no-config", "-uu", "-qF", "--glob=!*.md", `--regexp=${words}`, "."];
      const folder = workspaces.project.copy.at(workspaces.root);
      return (await runProcess({ command: search, cwd: folder, env: {}, signal })).exitCode === 0;
    },
  };
}

function adviceFor(causes: readonly Cause[], { root, sandbox, settings }: Workspaces): string {
  const distinct = [...new Map(causes.toReversed().map((cause) => [cause.need, cause])).values()].reverse();
  const needs = distinct.slice(0, MOST_NEEDS).map(({ need }) => need);
  if (distinct.length > MOST_NEEDS) needs.push(`and ${distinct.length - MOST_NEEDS} more`);
  const steps = new Set(distinct.flatMap(({ step }) => step ?? []));
  const advice = [`${needs.join("; ")}.`, ...steps];
  const grants = distinct.flatMap(({ grant }) => grant ?? []);
  if (grants.length === 0) return advice.join(" ");
  const isChoice = distinct.every(({ step, grant }) => step || !grant);
  // The config's "none" has no place for a grant.
  const place =
    sandbox?.name === "none" && !settings.spec.unconfined
      ? 'pass --sandbox none, and put this in place of the config\'s "none"'
      : "add this to the config, merged with any sandbox key that it has";
  const line = `"sandbox": {"projects": {${JSON.stringify(root)}: {${entriesOf(grants).join(", ")}}}}`;
  return [...advice, `${isChoice ? "Or" : "To allow that,"} ${place}: ${line}`].join(" ");
}

function entriesOf(grants: readonly Partial<Grants>[]): string[] {
  const lists = (["ports", "read", "write", "env"] as const).flatMap((key) => {
    const values = new Set(grants.flatMap((grant): readonly (string | number)[] => grant[key] ?? []));
    return values.size > 0
      ? `"${key}": [${[...values].map((value) => JSON.stringify(value)).join(", ")}]`
      : [];
  });
  return grants.some(({ network }) => network) ? ['"network": true', ...lists] : lists;
}
