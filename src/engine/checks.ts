import { z } from "zod";
import { availableParallelism } from "node:os";
import pLimit, { type LimitFunction } from "p-limit";
import type { CheckOutcome, CheckRunner } from "../checks/check.ts";
import { type CommandCheck, inputCheck, prepareCommand } from "../checks/command-check.ts";
import { shellCommand } from "../checks/command-line.ts";
import type { Protection } from "../checks/protect.ts";
import type { CheckSettings } from "../checks/settings.ts";
import { ConductorError, messageOf } from "../errors.ts";
import type { RunSpec } from "../domain/spec.ts";
import type { ProviderContext } from "../model/provider.ts";
import type { Secrets } from "../text/secrets.ts";
import { cutMiddle, oneLine } from "../text/shorten.ts";
import { suggest } from "../text/suggest.ts";
import type { Workspaces } from "../workspace/workspaces.ts";
import type { Check } from "./request.ts";

type CheckSpec = NonNullable<RunSpec["check"]>;
type CommandSpec = Exclude<CheckSpec, { inProcess: true }>;

interface RunOptions {
  project?: string;
  protect?: string[];
}

const OUTPUT_CHARACTERS = 8000;
const MAX_DEFAULT_CONCURRENCY = 4;

const verdict = z.union([
  z.boolean().transform((passed) => ({ passed, output: "" })),
  z.object({
    passed: z.boolean(),
    score: z.number().min(0).max(1).optional(),
    output: z.string().default(""),
  }),
]);

/** Turns what a caller says about a check into the `CheckRunner` that a run calls. */
export class Checks {
  readonly #defined: ReadonlyMap<string, CheckSettings>;
  readonly #context: ProviderContext;
  readonly #secrets: Secrets;
  /** By the name of a check that sets its own `concurrency`. Runs share them. */
  readonly #queues = new Map<string, LimitFunction>();

  constructor(
    defined: Record<string, CheckSettings> | undefined,
    context: ProviderContext,
    secrets: Secrets,
  ) {
    this.#defined = new Map(Object.entries(defined ?? {}));
    this.#context = context;
    this.#secrets = secrets;
  }

  /** Verifies that the check can start. A check that runs in copies of a `folder` has `instructions` for the workers. */
  async specFor(
    check: string | Check,
    { mayRunCommands, ...options }: { mayRunCommands: boolean } & RunOptions,
  ): Promise<{ spec: CheckSpec; instructions?: string; folder?: string }> {
    if (typeof check !== "string") {
      refuseIdleProtection(options);
      return { spec: { inProcess: true } };
    }
    const isCommand = mayRunCommands && !this.#defined.has(check);
    const spec = isCommand ? { commandLine: check, cwd: process.cwd() } : { name: check };
    const command = this.#command(spec, options);
    const { cwd: folder } = await prepareCommand(command, this.#context);
    if (command.protection) {
      const instructions = `The user's check is \`${isCommand ? check : command.command.join(" ")}\`. It passes on the unchanged project, unless its failure is shown below.${protectionInstructions(command.protection)}`;
      return { spec: isCommand ? spec : { name: check, applyTo: folder }, instructions, folder };
    }
    refuseIdleProtection(options);
    return { spec };
  }

  /** Throws at once if the check cannot be had. One that runs in a project does so in `workspaces`. */
  create(
    { check: spec, workspace, protect }: RunSpec,
    own: Check | undefined,
  ): (workspaces?: Workspaces) => CheckRunner | undefined {
    if (!spec) return () => undefined;
    if ("inProcess" in spec) {
      const runner = this.#safeToShow(functionCheck(own));
      return () => runner;
    }
    const command = this.#command(spec, { project: workspace?.root, protect });
    const inTurn = this.#queueFor(command, "name" in spec ? spec.name : "");
    const inProject = async (workspaces: Workspaces): Promise<CheckRunner> =>
      (await import("../checks/project-check.ts")).projectCheck(command, this.#context, workspaces);
    return (workspaces) => {
      const runner =
        command.protection && workspaces ? inProject(workspaces) : inputCheck(command, this.#context);
      const queued = <T>(signal: AbortSignal, work: (ready: CheckRunner) => Promise<T>): Promise<T> =>
        inTurn(async () => {
          signal.throwIfAborted();
          return work(await runner);
        });
      return this.#safeToShow({
        conclusive: command.conclusive,
        run: (answer, options) => queued(options.signal, (ready) => ready.run(answer, options)),
        baseline:
          command.protection &&
          ((options) =>
            queued(options.signal, (ready) => (ready as Required<CheckRunner>).baseline(options))),
      });
    };
  }

  /** The user's own command line, if the run's check has one. */
  commandOf({ check, workspace, protect }: RunSpec): CommandCheck | undefined {
    return check && !("inProcess" in check)
      ? this.#command(check, { project: workspace?.root, protect })
      : undefined;
  }

  #queueFor({ concurrency }: CommandCheck, name: string): LimitFunction {
    const key = concurrency === undefined ? "" : name;
    const queue =
      this.#queues.get(key) ??
      pLimit(concurrency ?? Math.min(MAX_DEFAULT_CONCURRENCY, availableParallelism()));
    this.#queues.set(key, queue);
    return queue;
  }

  /** A command never has the keys, but it may print a file that does. A cut could split one, so it comes last. */
  #safeToShow(runner: CheckRunner): CheckRunner {
    const shown = async <Outcome extends CheckOutcome>(pending: Promise<Outcome>): Promise<Outcome> => {
      const outcome = await pending.catch((error: unknown) => {
        const why = cutMiddle(this.#secrets.hide(messageOf(error)), OUTPUT_CHARACTERS);
        throw new Error(`The check could not be run: ${why}`);
      });
      await this.#secrets.learn(outcome.output);
      const hidden = this.#secrets.hideIn(outcome);
      return { ...hidden, output: cutMiddle(hidden.output, OUTPUT_CHARACTERS) };
    };
    const baseline = runner.baseline?.bind(runner);
    return {
      conclusive: runner.conclusive,
      run: (answer, options) => shown(runner.run(answer, options)),
      baseline: baseline && ((options) => shown(baseline(options))),
    };
  }

  #command(spec: CommandSpec, { project, protect }: RunOptions): CommandCheck {
    if ("commandLine" in spec) {
      if (spec.commandLine.trim() === "") {
        throw new ConductorError("invalid_input", 'The check is empty. Give a command, such as "npm test".');
      }
      const command = shellCommand(spec.commandLine, this.#context.env);
      return project
        ? { command, folder: project, protection: protect ?? "tests" }
        : { command, folder: spec.cwd };
    }
    const { applyTo, inProject, protect: own, ...settings } = this.#named(spec.name);
    const globs = protect ?? (own === undefined ? undefined : [own].flat());
    if (applyTo)
      return { ...settings, folder: this.#context.resolvePath(applyTo), protection: globs ?? "warn" };
    if (!inProject) return { ...settings, folder: this.#context.resolvePath(".") };
    if (project) return { ...settings, folder: project, protection: globs ?? "tests" };
    throw new ConductorError(
      "invalid_input",
      `check: "${spec.name}" runs in the run's project, and none was given. Name its folder in "project" (--project).`,
    );
  }

  #named(name: string): CheckSettings {
    const settings = this.#defined.get(name);
    if (settings) return settings;
    throw new ConductorError(
      "invalid_input",
      `check: the config's "checks" has none named "${oneLine(name, 60)}". ${suggest(name, [...this.#defined.keys()])}`,
    );
  }
}

function functionCheck(check: Check | undefined): CheckRunner {
  if (!check) {
    throw new ConductorError(
      "invalid_input",
      "This run's check is a function. Resume it from a program, and pass the check again.",
    );
  }
  return {
    async run(answer, { signal, files }) {
      const { data } = verdict.safeParse(await check(answer, { signal, patch: files?.patch }));
      if (data) return data;
      throw new Error("it must return true, false or { passed, output, score }, with a score from 0 to 1.");
    },
  };
}

function protectionInstructions(protection: Protection): string {
  if (protection === "warn") return "";
  if (protection === "tests")
    return " Leave the existing test files, and how they are run, as they are. Put any new test in a new file.";
  const globs = protection.filter((glob) => glob !== "none");
  return globs.length > 0 ? ` Change no existing file that matches: ${globs.join(", ")}.` : "";
}

function refuseIdleProtection({ protect }: RunOptions): void {
  if (!protect) return;
  throw new ConductorError(
    "invalid_input",
    'protect: this check applies no patch, so there is nothing to protect. It needs a command that runs in a project (--project, "inProject" or "applyTo").',
  );
}
