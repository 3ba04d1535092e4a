import { basename } from "node:path";
import type { Environment } from "../../system/environment.ts";
import { isProgramPath } from "../../system/find-program.ts";
import type { Completion, ModelCall, ModelTraits } from "../../model/model.ts";
import { FREE } from "../../model/pricing.ts";
import { defineProvider } from "../../model/provider.ts";
import { isPlaceholder } from "../../text/placeholders.ts";
import { askAgent } from "./ask-agent.ts";
import { exitFault } from "./faults.ts";
import { launcher } from "./launch.ts";
import { PRESETS } from "./presets.ts";
import { type CommandSettings, commandSettings, timeLimitOf } from "./settings.ts";

/** Subscriptions have tight rate limits, and each CLI takes hundreds of megabytes. */
const AGENT_CONCURRENCY = 4;
const KEY_NAME = /key|token|secret|password|credential/i;
const NO_PROJECTS =
  'With "replaceFlags", nothing keeps its CLI from your secrets. Remove that key, or give the worker "unconfined": true.';

/** Any program that reads a prompt on stdin and writes a reply on stdout, or a coding agent's CLI. */
export const command = defineProvider({
  settings: commandSettings,
  create(settings, context) {
    const agent = settings.preset && PRESETS[settings.preset];
    const [program = agent?.program ?? "", ...args] = settings.command ?? [];
    const start = [isProgramPath(program) ? context.resolvePath(program) : program, ...args];
    const { home, env } = context;
    const launch = launcher(settings, context);

    async function complete(call: ModelCall): Promise<Completion> {
      const message = call.system ? `${call.system}\n\n${call.prompt}` : call.prompt;
      if (agent) return askAgent({ agent, command: start, settings, message, launch, home, env }, call);

      const cwd = context.resolvePath(".");
      const result = await launch({ command: start, stdin: message, cwd, onStdout: call.onText }, call);
      if (result.exitCode !== 0) throw exitFault(basename(program), result);
      return { text: result.stdout.trimEnd(), finish: "stop" };
    }

    return { traits: traitsOf(settings, env), complete };
  },
});

function traitsOf(settings: CommandSettings, env: Environment): ModelTraits {
  // A program that is handed a key may be billed for it, at a price that we do not know.
  const keyed = (settings.passEnv ?? []).some(
    (name) => KEY_NAME.test(name) && !isPlaceholder(env[name] ?? ""),
  );
  return {
    pricing: keyed ? undefined : FREE,
    isBilled: keyed,
    concurrency: settings.preset ? AGENT_CONCURRENCY : undefined,
    timeoutSeconds: timeLimitOf(settings),
    vision: false,
    tools: false,
    explores: settings.preset !== undefined,
    whyNoProjects: settings.replaceFlags && !settings.unconfined ? NO_PROJECTS : undefined,
    vendor: settings.preset && PRESETS[settings.preset].vendor,
    uncapped: true,
    caveat: caveatOf(settings, keyed),
  };
}

function caveatOf({ price, replaceFlags }: CommandSettings, keyed: boolean): string {
  return [
    "A command's spending cannot be capped in advance.",
    "The limits on calls and seconds hold; tokens are counted after each call.",
    price || keyed ? "So are dollars." : "It counts as $0.",
    replaceFlags ? 'With "replaceFlags" it is confined only if those flags make it so.' : "",
  ]
    .join(" ")
    .trimEnd();
}
