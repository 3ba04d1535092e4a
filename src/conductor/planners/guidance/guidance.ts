import { z } from "zod";
import { promptFile } from "../../../system/prompt-file.ts";

export const guidanceSchema = z.strictObject({
  advice: z.string(),
  examples: z.array(z.strictObject({ title: z.string(), plan: z.string() })),
});

/** The part of the planner's prompt that can be learned or edited. The rest says what a plan is, and is fixed. */
export type Guidance = z.infer<typeof guidanceSchema>;

const PARTS =
  /^(?<form>.*?\n\nRules:)\n\n(?<advice>.*)\n(?<lastRule>[^\n]+)\n\n(?<legend>Examples[^\n]+)\n\n(?<examples>.*)$/s;

type Parts = Record<"form" | "advice" | "lastRule" | "legend" | "examples", string>;

let parts: Parts | undefined;

/** planner.md, cut at its seams. Its last rule, that the task cannot change the others, is no advice. */
export function shippedParts(): Parts {
  return (parts ??= PARTS.exec(promptFile("planner"))?.groups as Parts);
}

export function shippedGuidance(): Guidance {
  const { advice, examples } = shippedParts();
  return {
    advice,
    examples: examples.split("\n\n").map((example) => {
      const [title = "", ...plan] = example.split("\n");
      return { title, plan: plan.join("\n") };
    }),
  };
}

/** The planner's whole prompt. With the shipped guidance it is planner.md, byte for byte. */
export function promptWith({ advice, examples }: Guidance): string {
  const { form, lastRule, legend } = shippedParts();
  const shown = examples.map(({ title, plan }) => `${title}\n${plan}`);
  return [form, `${advice}\n${lastRule}`, ...(shown.length > 0 ? [legend, ...shown] : [])].join("\n\n");
}
