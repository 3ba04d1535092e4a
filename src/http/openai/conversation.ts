import { ConductorError } from "../../errors.ts";
import type { Image, Task, ToolCall, Turn } from "../../domain/task.ts";

export interface Content {
  text: string;
  images?: Omit<Image, "path">[];
}

/** A message of either API. */
export type Message = Content &
  (
    | { role: "system" | "user" }
    | { role: "assistant"; calls?: ToolCall[] }
    | { role: "tool"; callId: string }
  );

const GO_ON =
  "Go on from the last of the earlier messages. Do not repeat a tool call whose result is there. The user had asked:";

export function instructionsOf(messages: readonly Message[]): string {
  return messages
    .filter(({ role, text }) => role === "system" && text)
    .map(({ text }) => text)
    .join("\n\n");
}

/** What the user had asked, when `taskOf` found that the conversation had gone on since. */
export function earlierRequestIn({ text }: Task): string | undefined {
  return text.startsWith(GO_ON) ? text.slice(GO_ON.length).trimStart() : undefined;
}

/** The user's last message is the task, and the rest is its history. */
export function taskOf(messages: readonly Message[]): Task {
  const images: Image[] = [];
  const history: Turn[] = [];
  let asked: Turn | undefined;
  for (const message of messages) {
    if (message.role === "system") continue;
    const markers = (message.images ?? []).map((image) => {
      const path = `image ${images.length + 1}`;
      images.push({ ...image, path });
      return `[${path}]`;
    });
    const turn = turnOf(message, [message.text, ...markers].filter(Boolean).join("\n"));
    history.push(turn);
    if (message.role === "user") asked = turn;
  }
  const instructions = instructionsOf(messages);
  if (!asked) {
    if (instructions && history.length === 0) return { text: instructions };
    throw new ConductorError("invalid_input", "The conversation has no user message. Add one.");
  }
  const endsWithUser = history.at(-1) === asked;
  if (endsWithUser) history.pop();
  return {
    text: endsWithUser ? asked.text : `${GO_ON}\n\n${asked.text}`,
    ...(instructions && { instructions }),
    ...(history.length > 0 && { history }),
    ...(images.length > 0 && { images }),
  };
}

/** Tool calls and results that no waiting worker will take become plain text, which every worker can read. */
function turnOf(message: Message, text: string): Turn {
  if (message.role === "tool") {
    return {
      role: "user",
      text: `<tool_result id=${JSON.stringify(message.callId)}>\n${text}\n</tool_result>`,
    };
  }
  if (message.role !== "assistant") return { role: "user", text };
  const calls = (message.calls ?? []).map(
    (call) =>
      `<tool_call id=${JSON.stringify(call.id)} name=${JSON.stringify(call.name)}>\n${call.arguments}\n</tool_call>`,
  );
  return { role: "assistant", text: [text, ...calls].filter(Boolean).join("\n") };
}
