// A run's events as OpenTelemetry spans, by the GenAI conventions. They go nowhere unless the host program has set up a provider.
import { type Attributes, context, type Span, SpanKind, SpanStatusCode, trace } from "@opentelemetry/api";
import { parentPath } from "../domain/path.ts";
import type { ToolCall } from "../domain/task.ts";
import type { EventOf, RunEvent } from "../events/events.ts";
import { promptText } from "../events/prompt-text.ts";
import type { Run } from "../runs/run.ts";
import { VERSION } from "../version.ts";

/** Where the conventions have another name than the config. */
const PROVIDERS: Record<string, string> = {
  google: "gcp.gemini",
  vertex: "gcp.vertex_ai",
  bedrock: "aws.bedrock",
  azure: "azure.ai.openai",
};

export interface SpanSettings {
  modelOf(worker: string): { provider: string; model?: string } | undefined;
  /** Adds prompts, replies, and tools' arguments and results. */
  withContent: boolean;
}

/** By the run's signal, which is all that a tool is given of it. */
const traced = new WeakMap<AbortSignal, Spans>();

/** Makes the spans that a tool starts children of its call's. */
export function inToolSpan<T>(signal: AbortSignal, name: string, args: string, run: () => T): T {
  const span = traced.get(signal)?.claim(name, args);
  return span ? context.with(trace.setSpan(context.active(), span), run) : run();
}

/** Under the span that is active now. */
export function traceRun(run: Run, settings: SpanSettings): void {
  const { signal } = run.request.scope.run;
  if (traced.has(signal)) return;
  const spans = new Spans(run, settings);
  traced.set(signal, spans);
  if (spans.isRecording) run.subscribe((event) => spans.apply(event));
}

class Spans {
  readonly #run: Run;
  readonly #settings: SpanSettings;
  readonly #tracer = trace.getTracer("recursive-conductor", VERSION);
  readonly #root: Span;
  /** A step's by its path, and a call's or a tool's by a key of its own. */
  readonly #open = new Map<string, Span>();
  readonly #unclaimed = new Map<string, ToolCall>();

  constructor(run: Run, settings: SpanSettings) {
    this.#run = run;
    this.#settings = settings;
    const attributes = {
      "gen_ai.operation.name": "invoke_agent",
      "gen_ai.provider.name": "recursive-conductor",
      "gen_ai.agent.name": "conductor",
      "conductor.run.id": run.id,
    };
    this.#root = this.#tracer.startSpan("invoke_agent conductor", { attributes });
  }

  get isRecording(): boolean {
    return this.#root.isRecording();
  }

  /** The span of the call that has just begun. A tool is not told its call's id. */
  claim(name: string, args: string): Span | undefined {
    const [key = ""] =
      [...this.#unclaimed].find(([, call]) => call.name === name && call.arguments === args) ?? [];
    this.#unclaimed.delete(key);
    return this.#open.get(key);
  }

  apply(event: RunEvent): void {
    switch (event.type) {
      case "step_started":
        // It is still open if its worker failed, and another takes it over.
        this.#end(event.path, {}, "substituted");
        return this.#start(event.path, parentPath(event.path), "invoke_agent", event.worker, {
          "gen_ai.provider.name": this.#providerOf(event.worker),
          "gen_ai.agent.name": event.worker,
          "conductor.step.path": event.path,
        });
      case "step_ended": {
        const { outcome } = event;
        const fault = outcome.status === "failed" ? (outcome.fault ?? "_OTHER") : undefined;
        return this.#end(event.path, { "conductor.status": outcome.status }, fault);
      }
      case "call_started":
        return this.#callStarted(event);
      case "call_ended":
        return this.#callEnded(event);
      case "tool_started":
        return this.#toolStarted(event);
      case "tool_ended": {
        const result = this.#content(() => ({ "gen_ai.tool.call.result": event.text }));
        return this.#end(`${event.path} ${event.id}`, result, event.isError ? "tool_error" : undefined);
      }
      case "run_ended":
        return this.#runEnded(event);
      default:
    }
  }

  #toolStarted({ path, call }: EventOf<"tool_started">): void {
    // A model may write anything in place of a name.
    const name = /^[\w.-]{1,64}$/.test(call.name) ? call.name : "unknown";
    this.#unclaimed.set(`${path} ${call.id}`, call);
    this.#start(`${path} ${call.id}`, path, "execute_tool", name, {
      "gen_ai.tool.name": name,
      "gen_ai.tool.call.id": call.id,
      "gen_ai.tool.type": "function",
      ...this.#content(() => ({ "gen_ai.tool.call.arguments": call.arguments })),
    });
  }

  #callStarted({ call, path, worker, reserved, system, prompt }: EventOf<"call_started">): void {
    const model = this.#settings.modelOf(worker)?.model ?? worker;
    this.#start(`call ${call}`, path, "chat", model, {
      "gen_ai.provider.name": this.#providerOf(worker),
      "gen_ai.request.model": model,
      "gen_ai.request.max_tokens": reserved.outputTokens,
      ...this.#content(() => ({
        "gen_ai.system_instructions": JSON.stringify(textParts(system)),
        "gen_ai.input.messages": JSON.stringify([
          { role: "user", parts: textParts(promptText(prompt, this.#run.record)) },
        ]),
      })),
    });
  }

  #callEnded({ call, charge, estimated, reply, fault }: EventOf<"call_ended">): void {
    const usage = !estimated && {
      "gen_ai.usage.input_tokens": charge.inputTokens,
      "gen_ai.usage.output_tokens": charge.outputTokens,
      "gen_ai.usage.cache_read.input_tokens": charge.cachedInputTokens,
      "conductor.usd": charge.usd,
    };
    const response = reply && {
      "gen_ai.response.finish_reasons": [reply.finish],
      ...this.#content(() => ({
        "gen_ai.output.messages": JSON.stringify([
          { role: "assistant", parts: textParts(reply.text), finish_reason: reply.finish },
        ]),
      })),
    };
    this.#end(`call ${call}`, { ...usage, ...response }, reply ? undefined : (fault ?? "_OTHER"));
  }

  #runEnded({ status, errorCode = "_OTHER" }: EventOf<"run_ended">): void {
    for (const key of [...this.#open.keys()].reverse()) this.#end(key, { "conductor.status": "cancelled" });
    this.#open.set("", this.#root);
    // Tokens stand only on calls, since backends add them up over a trace.
    const attributes = { "conductor.status": status, "conductor.run.usd": this.#run.record.result.usage.usd };
    this.#end("", attributes, status === "failed" ? errorCode : undefined);
  }

  #start(key: string, under: string, operation: string, subject: string, attributes: Attributes): void {
    let path = under;
    while (path !== "" && !this.#open.has(path)) path = parentPath(path);
    const span = this.#tracer.startSpan(
      `${operation} ${subject}`,
      {
        kind: operation === "chat" ? SpanKind.CLIENT : SpanKind.INTERNAL,
        attributes: { "gen_ai.operation.name": operation, ...attributes },
      },
      trace.setSpan(context.active(), this.#open.get(path) ?? this.#root),
    );
    this.#open.set(key, span);
  }

  /** An error's message may quote a prompt, so only its kind is given. */
  #end(key: string, attributes: Attributes, fault?: string): void {
    const span = this.#open.get(key);
    this.#open.delete(key);
    this.#unclaimed.delete(key);
    span?.setAttributes({ ...attributes, "error.type": fault });
    if (fault) span?.setStatus({ code: SpanStatusCode.ERROR });
    span?.end();
  }

  #providerOf(worker: string): string {
    const provider = this.#settings.modelOf(worker)?.provider ?? "recursive-conductor";
    return PROVIDERS[provider] ?? provider;
  }

  #content(attributes: () => Attributes): Attributes {
    return this.#settings.withContent ? attributes() : {};
  }
}

function textParts(content: string): { type: "text"; content: string }[] {
  return [{ type: "text", content }];
}
