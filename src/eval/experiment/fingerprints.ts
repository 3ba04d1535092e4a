import { readdirSync } from "node:fs";
import type { CheckSettings } from "../../checks/settings.ts";
import { isCustomPlanner } from "../../conductor/planners/custom.ts";
import { ConductorError } from "../../errors.ts";
import type { Design, DesignedModel, DesignedPlanner } from "./design.ts";
import { sha256 } from "./digest.ts";
import { isAnswering } from "../../pool/worker.ts";
import { isCustomWorker, customWorkerSettings } from "../../pool/custom-worker.ts";
import { promptFile } from "../../system/prompt-file.ts";
import { VERSION } from "../../version.ts";
import type { Engine } from "../../engine/engine.ts";
import { fileHash, plannerChoice } from "../trial-deps.ts";
import type { Grading } from "../trial-runner.ts";

/** Settings that a user may change in mid-job, because they shape neither a reply nor its cost. */
const INCIDENTAL = new Set([
  "tags",
  "concurrency",
  "requestsPerMinute",
  "timeoutSeconds",
  "stallSeconds",
  "apiKeyEnv",
  "headers",
  "passEnv",
]);

/** Hashes what decides an experiment's outcomes. Files count by their content, so that they may move. */
export class Fingerprints {
  readonly #engine: Engine;
  readonly #files = new Map<string, Promise<string>>();

  constructor(engine: Engine) {
    this.#engine = engine;
  }

  /** A worker that cannot be made here, for want of a key say, is described by its settings alone. */
  async model(name: string): Promise<DesignedModel> {
    const { provider = "", worker } =
      this.#engine.registry.entries.find((member) => member.name === name) ?? {};
    if (worker instanceof ConductorError && !worker.code.startsWith("missing_")) throw worker;
    const made = worker && isAnswering(worker) ? worker : undefined;
    const entry = this.#entry(name);
    const price = made && (made.pricing?.listed ?? null);
    return {
      name,
      provider,
      model: entry && "model" in entry ? entry.model : undefined,
      replayed: made?.traits.replayed ?? false,
      price: price && { input: price.input, output: price.output },
      sha256: await this.#hash(entry),
    };
  }

  /** With the vote workers, whose weights decide what its plans return. */
  async planner(name: string | undefined): Promise<DesignedPlanner> {
    const { planner, plannerPrompt, showModelNames, workers = [] } = this.#engine.config;
    const choice = name === undefined ? planner : await plannerChoice(this.#engine, name);
    if (name !== undefined && isCustomPlanner(choice)) return { name, sha256: await fileHash(name) };
    const votes = workers.filter((entry) => "provider" in entry && entry.provider === "vote");
    const settings = await this.#hash(typeof choice === "string" ? this.#entry(choice) : choice);
    const prompt = (await this.#engine.plannerPrompt()).learned?.guidance ?? plannerPrompt;
    return { name, sha256: sha256(JSON.stringify([settings, prompt, showModelNames, votes])) };
  }

  async conditions({ judge, graderCommand, python, sandbox = true }: Grading): Promise<Design["conditions"]> {
    const { checks } = this.#engine.config;
    return {
      release: VERSION,
      prompts: promptHashes(),
      judge: judge === undefined ? undefined : await this.#hash(this.#entry(judge)),
      graderCommand: graderCommand && sha256(graderCommand),
      python: python && sha256(python),
      sandbox,
      checks:
        checks && Object.fromEntries(Object.entries(checks).map(([name, each]) => [name, checkHash(each)])),
    };
  }

  #entry(name: string): NonNullable<Engine["config"]["workers"]>[number] | undefined {
    return this.#engine.config.workers?.find((entry) => entry.name === name);
  }

  async #hash(entry: object = {}): Promise<string> {
    const plain = isCustomWorker(entry) ? customWorkerSettings.parse(entry) : entry;
    const settings: Record<string, unknown> = {};
    for (const [key, value] of Object.entries(plain).sort(([a], [b]) => (a < b ? -1 : 1))) {
      if (key === "files" || key === "policy")
        settings[key] = await Promise.all([value].flat().map((path) => this.#file(String(path))));
      else if (!INCIDENTAL.has(key)) settings[key] = value;
    }
    return sha256(JSON.stringify(settings));
  }

  #file(path: string): Promise<string> {
    const hash = this.#files.get(path) ?? fileHash(this.#engine.context.resolvePath(path));
    this.#files.set(path, hash);
    return hash;
  }
}

/** All of a check that can change what it says of a patch. */
export function checkHash({ command, protect, conclusive, timeoutSeconds }: CheckSettings): string {
  return sha256(JSON.stringify([command, protect, conclusive, timeoutSeconds]));
}

function promptHashes(): Record<string, string> {
  const names = readdirSync(new URL("../../../prompts", import.meta.url)).flatMap(
    (file) => /^(\w[\w-]*)\.md$/.exec(file)?.[1] ?? [],
  );
  return Object.fromEntries(names.sort().map((name) => [name, sha256(promptFile(name))]));
}
