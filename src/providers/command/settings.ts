import { z } from "zod";
import { commonSettings } from "../../model/provider.ts";
import { PRESET_NAMES } from "./presets.ts";

export const commandSettings = z
  .strictObject({
    ...commonSettings,
    provider: z.literal("command"),
    command: z
      .array(
        z.string(),
        'must be a list of the program and its arguments, such as ["./answer.sh", "--quiet"]',
      )
      .refine(([program]) => Boolean(program), "must start with a program")
      .optional()
      .describe("The program and its arguments. With a preset, the preset's flags follow these."),
    preset: z.enum(PRESET_NAMES).optional().describe("The agent CLI to run."),
    model: z
      .string()
      .regex(/^[^-]/, "must be a model's name")
      .optional()
      .describe("The model that a preset's CLI is asked for."),
    replaceFlags: z
      .array(z.string())
      .optional()
      .describe("Used in place of all the preset's flags, for a CLI version that refuses them."),
    unconfined: z
      .boolean()
      .optional()
      .describe("Lets a worker with replaceFlags work on a project, with whatever rights its flags give it."),
    passEnv: z
      .array(z.string().regex(/^[A-Za-z_]\w*$/, "must be the name of a variable, not its value"))
      .optional()
      .describe("Variables holding keys that the program gets on purpose. Other keys are withheld."),
    vision: z.literal(false, "must be false: a command cannot be sent images").optional(),
  })
  .superRefine(({ command, preset, model, replaceFlags, unconfined }, context) => {
    const refuse = (key: string, message: string): void =>
      context.addIssue({ code: "custom", path: [key], message });
    if (!command && !preset) refuse("command", `is required, unless "preset" is set`);
    if (model && !preset) refuse("model", `needs a "preset". Otherwise put the model in "command"`);
    if (replaceFlags && !preset)
      refuse("replaceFlags", `needs a "preset". Otherwise put the flags in "command"`);
    if (unconfined && !replaceFlags) refuse("unconfined", `has no effect without "replaceFlags"`);
    if (replaceFlags && model)
      refuse("model", `has no effect beside "replaceFlags". Put the model's flag there`);
  });

export type CommandSettings = z.infer<typeof commandSettings>;

/** An agent's one request is a whole step, with its builds and tests, and running out of time undoes it all. */
export function timeLimitOf({ timeoutSeconds, preset }: CommandSettings): number {
  return timeoutSeconds ?? (preset ? 3600 : 900);
}
