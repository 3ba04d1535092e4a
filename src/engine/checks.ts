import { z } from "zod";
import type { CheckOutcome, CheckRunner } from "../checks/check.ts";
import { type CommandCheck, commandCheck, verifyCheck } from "../checks/command-check.ts";
import { shellCommand } from "../checks/command-line.ts";
import { DIFF_INSTRUCTIONS } from "../edits/diff.ts";
import type { Protection } from "../checks/project-check.ts";
import type { CheckSettings } from "../checks/settings.ts";
import { ConductorError, messageOf } from "../errors.ts";
import type { RunSpec } from "../domain/spec.ts";
import type { ProviderContext } from "../model/provider.ts";
import type { Secrets } from "../text/secrets.ts";
import { cutMiddle, oneLine } from "../text/shorten.ts";
import { suggest } from "../text/suggest.ts";
import type { Check } from "./request.ts";

type CheckSpec = NonNullable<RunSpec["check"]>;
type CommandSpec = Exclude<CheckSpec, { inProcess: true }>;

interface RunOptions {
  project?: string;
  protect?: string[];
}

const OUTPUT_CHARACTERS = 8000;
const PATCH_HOLDS_KEY =
  "The tested patch is not kept, because one of your keys is in it or in the lines around it. Apply the answer by hand.";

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

  constructor(
    defined: Record<string, CheckSettings> | undefined,
    context: ProviderContext,
    secrets: Secrets,
  ) {
    this.#defined = new Map(Object.entries(defined ?? {}));
    this.#context = context;
    this.#secrets = secrets;
  }

  /** Verifies that the check can start. `instructions` say what form of answer it needs. */
  async specFor(
    check: string | Check,
    { mayRunCommands, ...options }: { mayRunCommands: boolean } & RunOptions,
  ): Promise<{ spec: CheckSpec; instructions?: string }> {
    if (typeof check !== "string") {
      refuseIdleProtection(options);
      return { spec: { inProcess: true } };
    }
    const isCommand = mayRunCommands && !this.#defined.has(check);
    const spec = isCommand ? { commandLine: check, cwd: process.cwd() } : { name: check };
    const command = this.#command(spec, options);
    await verifyCheck(command, this.#context);
    if (command.protection) {
      const instructions = DIFF_INSTRUCTIONS + protectionInstructions(command.protection);
      return { spec: isCommand ? spec : { name: check, applyTo: command.folder }, instructions };
    }
    refuseIdleProtection(options);
    return { spec };
  }

  create({ check: spec, task, protect }: RunSpec, own: Check | undefined): CheckRunner | undefined {
    if (!spec) return undefined;
    const options = { project: task.project?.root, protect };
    const runner =
      "inProcess" in spec ? functionCheck(own) : commandCheck(this.#command(spec, options), this.#context);
    const baseline = runner.baseline?.bind(runner);
    return {
      ...runner,
      run: (answer, { signal }) => this.#safeToShow(runner.run(answer, { signal })),
      baseline: baseline && (({ signal }) => this.#safeToShow(baseline({ signal }))),
    };
  }

  /** A command never has the keys, but it may print a `.env` file that does. A cut could split one, so it comes last. */
  async #safeToShow(pending: Promise<CheckOutcome>): Promise<CheckOutcome> {
    const outcome = await pending.catch((error: unknown) => {
      const why = cutMiddle(this.#secrets.hide(messageOf(error)), OUTPUT_CHARACTERS);
      throw new Error(`The check could not be run: ${why}`);
    });
    const { patch, ...shown } = this.#secrets.hideIn(outcome);
    shown.output = cutMiddle(shown.output, OUTPUT_CHARACTERS);
    if (patch === undefined) return shown;
    if (patch === outcome.patch) return { ...shown, patch };
    return { ...shown, warnings: [...(shown.warnings ?? []), PATCH_HOLDS_KEY] };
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
    async run(answer, options) {
      const { data } = verdict.safeParse(await check(answer, options));
      if (data) return data;
      throw new Error("it must return true, false or { passed, output, score }, with a score from 0 to 1.");
    },
  };
}

function protectionInstructions(protection: Protection): string {
  if (protection === "warn") return "";
  if (protection === "tests") return " Leave the existing tests, and how they are run, as they are.";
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
