import { isCandidate } from "../domain/candidate.ts";
import type { StepReply } from "../domain/reply.ts";
import { fileMatcher } from "../files/path-matcher.ts";
import type { StepRequest } from "./worker.ts";

/** `reply`, marked if it rests on an attachment that nobody has had whole. `missed` are those that its own worker has not. */
export function withUnread(
  reply: StepReply,
  missed: readonly string[],
  { task, visible }: StepRequest,
): StepReply {
  const inputs = visible.filter(isCandidate);
  const doubtful = new Set([...missed, ...inputs.flatMap((input) => input.reply.unread ?? [])]);
  if (doubtful.size === 0) return reply;
  const given = new Set([...(task.files ?? []), ...(task.images ?? [])].map(({ path }) => path));
  const readers = inputs.map(({ step, reply: { unread = [] } }) => {
    const [wasGiven, lacked] = [step.files ? fileMatcher(step.files) : () => true, new Set(unread)];
    return (path: string) => wasGiven(path) && !lacked.has(path);
  });
  const own = new Set(missed);
  const unread = [...doubtful].filter(
    (path) => !(given.has(path) && !own.has(path)) && !readers.some((hasRead) => hasRead(path)),
  );
  return unread.length > 0 ? { ...reply, unread, incomplete: true } : reply;
}
