import { readFile, rm } from "node:fs/promises";
import { z } from "zod";
import { digest } from "../../eval/experiment/digest.ts";
import { REVISIONS } from "../../eval/experiment/revisions.ts";
import { replaceFile } from "../../system/replace-file.ts";
import { type TrainerProgress, progressSchema } from "./trainer.ts";

const checkpointSchema = z.object({ version: z.literal(1), inputs: z.string(), progress: progressSchema });

/** The state of one training, beside the policy that it will become. */
export class Checkpoint {
  readonly #path: string;
  readonly #inputs: string;

  /** `inputs` is all that decides the outcome. */
  constructor(policyPath: string, inputs: unknown) {
    this.#path = `${policyPath}.checkpoint`;
    this.#inputs = digest([REVISIONS.training, inputs]);
  }

  /** Nothing, unless it is whole and of this very training. Starting over costs no model call. */
  async read(): Promise<TrainerProgress | undefined> {
    try {
      const { inputs, progress } = checkpointSchema.parse(JSON.parse(await readFile(this.#path, "utf8")));
      return inputs === this.#inputs ? progress : undefined;
    } catch {
      return undefined;
    }
  }

  write(progress: TrainerProgress): Promise<void> {
    return replaceFile(this.#path, JSON.stringify({ version: 1, inputs: this.#inputs, progress }));
  }

  remove(): Promise<void> {
    return rm(this.#path, { force: true });
  }
}
