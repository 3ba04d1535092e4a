import type { RunSpec } from "../domain/spec.ts";
import type { TextFile } from "../domain/task.ts";
import type { Coverage, PromptPart, RunEvent } from "../events/events.ts";
import { isLarge } from "../files/file-parts.ts";
import { isInside } from "../system/inside.ts";

type Span = [from: number, to: number];

/** Which characters of a run's attached files have reached a worker. */
export class Reading {
  readonly #spec: RunSpec;
  readonly #sent = new Map<number, readonly PromptPart[]>();
  readonly #spans = new Map<number, Span[]>();
  /** The files of which some step was given only a part. */
  readonly #parted = new Set<number>();
  /** The name of each tool call. */
  readonly #calls = new Map<string, string>();
  /** The tools that have been called with success. */
  readonly #used = new Set<string | undefined>();

  constructor(spec: RunSpec) {
    this.#spec = spec;
  }

  apply(event: RunEvent): void {
    if (!this.#spec.task.files?.length) return;
    if (event.type === "tool_started") this.#calls.set(`${event.path} ${event.call.id}`, event.call.name);
    if (event.type === "tool_ended" && !event.isError)
      this.#used.add(this.#calls.get(`${event.path} ${event.id}`));
    if (event.type === "call_started") this.#sent.set(event.call, event.prompt);
    if (event.type !== "call_ended") return;
    const prompt = this.#sent.get(event.call) ?? [];
    this.#sent.delete(event.call);
    const { reply } = event;
    const isRead =
      reply &&
      !reply.promptWasCut &&
      reply.finish !== "refusal" &&
      ((reply.finish === "tools" && !this.#spec.material?.division) || /\S/.test(reply.text));
    for (const piece of prompt) {
      if (typeof piece === "string" || piece.of !== "file") continue;
      const { index, part, shortenedTo = Infinity } = piece;
      const { from = 0, to = this.#spec.task.files[index]?.text.length ?? 0 } = part ?? {};
      if (part) this.#parted.add(index);
      if (!isRead) continue;
      // What is shortened loses its middle.
      const end = Math.min(Math.floor(shortenedTo / 2), Math.floor((to - from) / 2) - 1);
      const spans = this.#spans.get(index) ?? [];
      if (shortenedTo === Infinity) spans.push([from, to]);
      else spans.push([from, from + end], [to - end, to]);
      this.#spans.set(index, spans);
    }
  }

  /** With the files that the answer should rest on whole, and does not. Nothing, if no text is attached. */
  summary(): (Coverage & { missed: string[] }) | undefined {
    const { task, material } = this.#spec;
    if (!task.files?.length) return undefined;
    const summary = { read: 0, total: 0, missed: [] as string[] };
    const isUnseen = material?.division !== undefined || isLarge(task.files);
    for (const [index, file] of task.files.entries()) {
      const [read, total] = [bytesIn(file.text, this.#spans.get(index) ?? []), Buffer.byteLength(file.text)];
      summary.read += read;
      summary.total += total;
      // A planner may leave a whole file out as beside the point, but not one that it has never seen.
      const isDue = isUnseen || this.#parted.has(index);
      if (read < total && isDue && (material?.division || !this.#couldLookUp(file)))
        summary.missed.push(file.path);
    }
    return summary;
  }

  unreadShare(): number {
    const { read = 0, total = 0 } = this.summary() ?? {};
    return 1 - read / Math.max(1, total);
  }

  #couldLookUp({ source }: TextFile): boolean {
    const root = this.#spec.task.project?.root;
    const isInProject =
      root !== undefined && source !== undefined && "file" in source && isInside(root, source.file);
    return this.#used.has("shell") || (isInProject && !this.#spec.material && this.#used.size > 0);
  }
}

function bytesIn(text: string, spans: readonly Span[]): number {
  let [bytes, end] = [0, 0];
  for (const [from, to] of spans.toSorted((a, b) => a[0] - b[0])) {
    if (to > Math.max(from, end)) bytes += Buffer.byteLength(text.slice(Math.max(from, end), to));
    end = Math.max(end, to);
  }
  return bytes;
}
