import { join } from "node:path";
import { ConductorError, messageOf } from "../../errors.ts";
import { type Environment, withoutKeys } from "../../system/environment.ts";
import { type ProcessOptions, type ProcessResult, runProcess } from "../../system/run-process.ts";
import type { ModelCall } from "../../model/model.ts";
import { ModelError } from "../../model/model-error.ts";
import type { ProviderContext } from "../../model/provider.ts";
import { type LiveSlot, takeSlot } from "./live-slots.ts";
import { isNested, NESTED_VARIABLE } from "./nesting.ts";
import { type CommandSettings, timeLimitOf } from "./settings.ts";

/** Runs a worker's program to its own end. Rejects if it cannot start, is cancelled or writes too much. */
export type Launch = (
  options: Pick<ProcessOptions, "command" | "stdin" | "cwd" | "onStdout"> & { extraEnv?: Environment },
  call: ModelCall,
) => Promise<ProcessResult>;

const OUTPUT_MIB = 8;
const LIMIT_VARIABLE = "CONDUCTOR_MAX_COMMANDS";
const DEFAULT_LIMIT = 16;

/** The guards that every command worker runs under, whether it has a preset or not. */
export function launcher(settings: CommandSettings, context: ProviderContext): Launch {
  const env = {
    ...withoutKeys(context.env, context.keyVariables),
    ...Object.fromEntries((settings.passEnv ?? []).map((name) => [name, context.readKey(name)])),
    [NESTED_VARIABLE]: "1",
  };
  const slots = {
    folder: join(context.home, "live-commands"),
    limit: limitOf(context.env),
    seconds: timeLimitOf(settings),
  };

  return async ({ extraEnv, ...options }, { signal, onText }) => {
    if (isNested(context.env)) {
      throw cannotStart(
        `This conductor was itself started by a command worker (${NESTED_VARIABLE}=1), so it starts no commands: ` +
          "that could go on without end. Give it workers of another provider.",
      );
    }
    const signOfLife = (): void => onText("");
    let slot: LiveSlot;
    try {
      slot = await takeSlot({ ...slots, signal, onWait: signOfLife });
    } catch (error) {
      signal.throwIfAborted();
      throw cannotStart(`Cannot count running commands: ${messageOf(error)}. Make ${slots.folder} writable.`);
    }
    const result = await runProcess({
      onStdout: signOfLife,
      ...options,
      env: { ...env, ...extraEnv },
      signal,
      home: context.home,
      maxOutputBytes: OUTPUT_MIB * 1024 * 1024,
      onStderr: signOfLife,
      onSpawn: (pid) => slot.handTo(pid),
    })
      .catch((error: unknown) => Promise.reject(cannotStart(messageOf(error))))
      .finally(() => slot.release());
    signal.throwIfAborted();
    if (result.ended === "output_limit") {
      throw new ModelError("rejected", `The command wrote more than ${OUTPUT_MIB} MiB and was ended.`);
    }
    return result;
  };
}

function cannotStart(message: string): ModelError {
  return new ModelError("no_model", message, { free: true });
}

function limitOf(env: Environment): number {
  const limit = Number(env[LIMIT_VARIABLE] || DEFAULT_LIMIT);
  if (Number.isInteger(limit) && limit >= 1) return limit;
  throw new ConductorError("invalid_config", `${LIMIT_VARIABLE} must be a whole number, 1 or more.`);
}
