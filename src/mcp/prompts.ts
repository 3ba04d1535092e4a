import type { GetPromptResult, McpServer, ServerContext } from "@modelcontextprotocol/server";
import { z } from "zod";
import type { Client } from "./client.ts";

const REPORT =
  'While the status is "running", call get_run. Then give me the answer, where the workers disagreed, whether you agree, and the cost.';

const AS_TYPED =
  "What I ask about is all that I typed after the name of this command, in <command-args> above.";

const secondOpinion = z.object({
  diff: z
    .string()
    .optional()
    .describe("The diff, or revisions such as main or main..topic. By default, the uncommitted changes."),
  concern: z.string().optional().describe("What you are unsure of."),
});
const debate = z.object({ question: z.string().describe("The question or the decision.") });
const review = z.object({
  files: z
    .string()
    .optional()
    .describe("Files, folders, globs or a git revision. By default, the uncommitted changes."),
  focus: z.string().optional().describe("What to look for. By default, bugs and security."),
});

/** Requests to the client's own model, which then calls `solve`. */
export function registerPrompts(server: McpServer, clientIn: (context: ServerContext) => Client): void {
  function request(
    context: ServerContext,
    given: object,
    instruction: string,
    ...details: (string | undefined)[]
  ): GetPromptResult {
    const isCutUp = clientIn(context).splitsPromptArguments && Object.values(given).some(Boolean);
    const text = [instruction, REPORT, ...(isCutUp ? [AS_TYPED] : details)].filter(Boolean).join("\n\n");
    return { messages: [{ role: "user", content: { type: "text", text } }] };
  }

  server.registerPrompt(
    "second_opinion",
    { title: "Second opinion", description: "Have other models judge a diff.", argsSchema: secondOpinion },
    (given, context) =>
      request(
        context,
        given,
        "Get a second opinion on a change with the conductor's solve tool, with `strategy` set to review. Pass the git revision to compare with as `diff` (HEAD for the uncommitted changes, or A..B), and the folder as `project`, so that findings can be reproduced. Put the change's purpose in `task`, and the text of a diff too, if I give one. Leave out your own verdict. Tell me which findings are confirmed, and by what command.",
        given.concern && `My concern: ${given.concern}`,
        `The change:\n${given.diff || "the uncommitted changes (git diff HEAD)"}`,
      ),
  );
  server.registerPrompt(
    "debate",
    {
      title: "Debate",
      description: "Have several models argue a question, and one judge.",
      argsSchema: debate,
    },
    (given, context) =>
      request(
        context,
        given,
        "Hold a debate with the conductor's solve tool. Put the question and the facts that bear on it in `task`. Call list_workers, and write a `plan` of five steps: two different workers answer apart, each then attacks the other's answer, and the strongest judges, seeing all.",
        `The question:\n${given.question}`,
      ),
  );
  server.registerPrompt(
    "review",
    { title: "Review", description: "Have several models review a change or files.", argsSchema: review },
    (given, context) =>
      request(
        context,
        given,
        "Get a review with the conductor's solve tool, with `strategy` set to review. Pass paths in `files`, or a git revision in `diff` (HEAD for the uncommitted changes), and do not paste their text. Pass the folder as `project`, so that findings can be reproduced. In `task`, say what the code is for and what to look for. Tell me which findings are confirmed, and by what command.",
        `Look for: ${given.focus || "bugs and security faults"}`,
        `What to review:\n${given.files || "the uncommitted changes"}`,
      ),
  );
}
