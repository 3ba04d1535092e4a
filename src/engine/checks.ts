import { z } from "zod";
import { availableParallelism } from "node:os";
import pLimit, { type LimitFunction } from "p-limit";
import type { CheckOutcome, CheckRunner } from "../checks/check.ts";
import { type CommandCheck, inputCheck, prepareCommand } from "../checks/command-check.ts";
import { shellCommand } from "../checks/command-line.ts";
import type { ProjectCheck } from "../checks/project-check.ts";
import { protectRules } from "../checks/protect-rules.ts";
import type { CheckSettings } from "../checks/settings.ts";
import { ConductorError, messageOf } from "../errors.ts";
import type { RunSpec, Stage } from "../domain/spec.ts";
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
  stage?: Stage;
}

/** Which command lines a caller may give in place of a check's name. */
export type Commands = "any" | "inProject" | "remote";

/** What the engine needs to know of a new run's check. */
export interface ChosenCheck {
  spec?: CheckSpec;
  /** For the workers. */
  instructions?: string;
  /** In whose copies the check must be able to run. */
  folder?: string;
}

type Said = Pick<CheckOutcome, "output" | "evidence">;

const NEW_TEST =
  "A change should come with a test that fails without it and passes with it, unless a test of the project already does.";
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

  /** Verifies that the check can start. With none, a project's patches get its usual test command. */
  async specFor(
    check: string | Check | undefined,
    { commands, ...options }: { commands: Commands } & RunOptions,
  ): Promise<ChosenCheck> {
    const { project } = options;
    if (check === undefined && project) {
      const { usualCommand } = await import("../checks/usual-command.ts");
      const usual = options.stage ? null : (usualCommand(project, this.#context.env) ?? null);
      const tested = usual ? `A change to the project is tested with \`${usual}\`. ${NEW_TEST} ` : "";
      const instructions = `${tested}${protectionInstructions(options.protect ?? [], usual !== null)}`.trim();
      return { spec: { usual }, instructions: instructions || undefined };
    }
    const isNamed = typeof check === "string" && this.#defined.has(check);
    if (typeof check !== "string" || (check === "none" && !isNamed)) {
      refuseIdleProtection(options);
      return typeof check === "function" ? { spec: { inProcess: true } } : {};
    }
    const isCommand = !isNamed && (commands === "any" || project !== undefined);
    const spec = isCommand
      ? { commandLine: check, cwd: process.cwd(), ...(commands === "remote" && { remote: true as const }) }
      : { name: check };
    const command = this.#command(spec, options);
    const { cwd: folder } = await prepareCommand(command, this.#context);
    if (command.protection) {
      const instructions = `The user's check is \`${command.line}\`. It passes on the unchanged project, unless its failure is shown below. ${NEW_TEST} ${protectionInstructions(command.protection, true)}`;
      return {
        spec: isCommand ? spec : { name: check, applyTo: folder },
        instructions: instructions.trim(),
        folder,
      };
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
      const { run } = functionCheck(own);
      return () => ({ run: (answer, options) => this.#safeToShow(run(answer, options)) });
    }
    const command = this.#command(spec, { project: workspace?.root, protect, stage: workspace?.stage });
    const { conclusive, optional, protection } = command;
    const inTurn = this.queueFor(command, "name" in spec ? spec.name : (workspace?.stage?.check?.name ?? ""));
    const queued = <Outcome extends Said>(
      signal: AbortSignal,
      work: () => Promise<Outcome>,
    ): Promise<Outcome> =>
      this.#safeToShow(
        inTurn(() => {
          signal.throwIfAborted();
          return work();
        }),
      );
    if (!protection) {
      const { run } = inputCheck(command, this.#context);
      return () => ({
        conclusive,
        run: (answer, options) => queued(options.signal, () => run(answer, options)),
      });
    }
    return (workspaces) => {
      let loading: Promise<ProjectCheck> | undefined;
      const ready = (): Promise<ProjectCheck> =>
        (loading ??= import("../checks/project-check.ts").then(({ ProjectCheck }) => {
          if (!workspaces) throw new Error("the project is not open.");
          return new ProjectCheck(command, this.#context, workspaces);
        }));
      return {
        conclusive,
        optional,
        inProject: true,
        run: (answer, options) =>
          queued(options.signal, async () => ({
            ...(await (await ready()).run(answer, options)),
            ...(optional && { optional }),
          })),
        crossTest: async (test) => {
          const crossed = await inTurn(async () => (await ready()).crossTest(test));
          return crossed && this.#safeToShow(Promise.resolve(crossed));
        },
        // A preview opens no project, and so runs nothing.
        baseline:
          workspaces && !optional
            ? (options) => queued(options.signal, async () => (await ready()).baseline(options))
            : undefined,
      };
    };
  }

  /** The command, if the run's check has one. */
  commandOf({ check, workspace, protect }: RunSpec): CommandCheck | undefined {
    return check && !("inProcess" in check)
      ? this.#command(check, { project: workspace?.root, protect })
      : undefined;
  }

  /** Where the runs of the check of this name wait for their turn. */
  queueFor({ concurrency }: Pick<CommandCheck, "concurrency">, name: string): LimitFunction {
    const key = concurrency === undefined ? "" : name;
    const queue =
      this.#queues.get(key) ??
      pLimit(concurrency ?? Math.min(MAX_DEFAULT_CONCURRENCY, availableParallelism()));
    this.#queues.set(key, queue);
    return queue;
  }

  /** A command never has the keys, but it may print a file that does. A cut could split one, so it comes last. */
  async #safeToShow<Outcome extends Said>(pending: Promise<Outcome>): Promise<Outcome> {
    const outcome = await pending.catch((error: unknown) => {
      const why = cutMiddle(this.#secrets.hide(messageOf(error)), OUTPUT_CHARACTERS);
      throw new Error(`The check could not be run: ${why}`);
    });
    // A test may be named after the values that it was given.
    await this.#secrets.learn(
      `${outcome.output}\n${Object.values(outcome.evidence ?? {})
        .flat()
        .join("\n")}`,
    );
    const hidden = this.#secrets.hideIn(outcome);
    return { ...hidden, output: cutMiddle(hidden.output, OUTPUT_CHARACTERS) };
  }

  #command(spec: CommandSpec, { project, protect = [], stage }: RunOptions): CommandCheck {
    const { env } = this.#context;
    if ("usual" in spec) {
      const line = spec.usual ?? "";
      // A project with no tests has none to protect.
      const protection = line ? protect : ["none", ...protect];
      return {
        command: shellCommand(line, env),
        line,
        folder: project ?? "",
        protection,
        optional: true,
        untrusted: true,
      };
    }
    if ("commandLine" in spec) {
      const { commandLine: line, cwd, remote: untrusted } = spec;
      if (line.trim() === "") {
        throw new ConductorError("invalid_input", 'The check is empty. Give a command, such as "npm test".');
      }
      const command = shellCommand(line, env);
      const { conclusive, concurrency, timeoutSeconds } = stage?.check ?? {};
      const staged = stage && { isStaged: true, conclusive, concurrency, timeoutSeconds };
      return project
        ? { command, line, folder: project, protection: protect, untrusted, ...staged }
        : { command, line, folder: cwd };
    }
    const { applyTo, inProject, protect: own = [], ...rest } = this.#named(spec.name);
    const settings = { ...rest, line: rest.command.join(" ") };
    const protection = [...[own].flat(), ...protect];
    if (applyTo) return { ...settings, folder: this.#context.resolvePath(applyTo), protection };
    if (!inProject) return { ...settings, folder: this.#context.resolvePath(".") };
    if (project) return { ...settings, folder: project, protection };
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
      `check: the config's "checks" has none named "${oneLine(name, 60)}". ${suggest(name, [...this.#defined.keys()])} To give a command, also name a project for it to run in.`,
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

function protectionInstructions(rules: readonly string[], hasTests: boolean): string {
  const { hasDefaults, added, freed } = protectRules(rules);
  return [
    hasTests &&
      hasDefaults &&
      "You may add tests, to existing files too, but leave the existing ones, and how they are run, as they are.",
    added.length > 0 && `Change no existing file that matches: ${added.join(", ")}.`,
    freed.length > 0 && `As an exception, you may change whatever the task needs in: ${freed.join(", ")}.`,
  ]
    .filter(Boolean)
    .join(" ");
}

function refuseIdleProtection({ protect = [] }: RunOptions): void {
  if (protectRules(protect).added.length === 0) return;
  throw new ConductorError(
    "invalid_input",
    'protect: this check applies no patch, so there is nothing to protect. It needs a command that runs in a project (--project, "inProject" or "applyTo").',
  );
}
