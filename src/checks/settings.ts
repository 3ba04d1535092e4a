import { z } from "zod";

export const checkSettings = z
  .strictObject({
    command: z
      .array(z.string(), 'must be a list of the program and its arguments, such as ["npm", "test"]')
      .refine(([program]) => Boolean(program), "must start with a program")
      .describe("Gets the answer on stdin. Exit code 0 accepts it."),
    applyTo: z
      .string()
      .min(1)
      .optional()
      .describe("A project folder. The command runs in a copy of it, with the answer's changes."),
    inProject: z.boolean().optional().describe('Like "applyTo", with the project that each run names.'),
    protect: z
      .union(
        [z.string().min(1), z.array(z.string().min(1))],
        'must be a list of globs, such as ["test/**"], or "none"',
      )
      .optional()
      .describe(
        'Globs of files that a patch may not change, beside the tests. "!GLOB" frees files, and "none" all.',
      ),
    conclusive: z
      .boolean()
      .optional()
      .describe("Passing proves an answer right, so cheap workers may go first."),
    concurrency: z
      .int()
      .min(1)
      .max(64)
      .optional()
      .describe("How many answers are checked at once, over all runs."),
    timeoutSeconds: z
      .number()
      .positive()
      .max(86_400)
      .optional()
      .describe("A slower check fails. 600 by default."),
  })
  .superRefine(({ applyTo, inProject, protect }, context) => {
    const refuse = (key: string, message: string): void =>
      context.addIssue({ code: "custom", path: [key], message });
    if (applyTo && inProject) refuse("inProject", 'cannot go with "applyTo". Keep one of them');
    if (protect && !applyTo && !inProject) refuse("protect", 'needs "inProject" or "applyTo"');
  });

export type CheckSettings = z.infer<typeof checkSettings>;
