import { isLearnedPrompt } from "../../conductor/planners/guidance/learned-prompt.ts";
import { ConductorError } from "../../errors.ts";
import { textIn } from "../../system/replace-keeping.ts";

/** Throws if writing a prompt to `path` would destroy some other kind of file. */
export async function checkReplaceable(path: string): Promise<void> {
  const text = await textIn(path);
  if (text !== "" && !isLearnedPrompt(text ?? ""))
    throw new ConductorError(
      "invalid_input",
      `--out: ${path} exists, and is no planner prompt. Name another file, or remove it.`,
    );
}
