import { randomUUID } from "node:crypto";
import type { LlamaText, Token } from "node-llama-cpp";
import type { Tool } from "../../domain/task.ts";
import type { Completion, ModelCall } from "../../model/model.ts";
import { ModelError } from "../../model/model-error.ts";
import { parseJson } from "../../text/json.ts";
import { overlap } from "../../text/secrets.ts";
import type { LocalEngine } from "./engine.ts";
import { argumentsGrammar, grammarFor, JSON_END, oneOfGrammar } from "./grammar.ts";
import { type LocalPrompt, promptFor } from "./prompt.ts";
import { Sampler } from "./sampler.ts";

/** A prompt that leaves less room than this for the reply counts as too long. */
const LEAST_REPLY_TOKENS = 256;

export interface Decoding {
  contextTokens: number;
  temperature: number;
}

interface Exchange {
  engine: LocalEngine;
  call: ModelCall;
  prompt: LocalPrompt;
  sampler: Sampler;
}

type Written = Pick<Completion, "text" | "toolCalls">;

export async function generate(
  engine: LocalEngine,
  call: ModelCall,
  { temperature, ...decoding }: Decoding,
): Promise<Completion> {
  const { maxOutputTokens: cap, signal, output: { tools = [], toolChoice } = {} } = call;
  const prompt = promptFor(engine, call);
  const inputTokens = prompt.tokens.length;
  const contextTokens = Math.min(decoding.contextTokens, engine.model.trainContextSize);
  if (contextTokens - inputTokens <= Math.min(cap, LEAST_REPLY_TOKENS)) {
    const message = `A prompt of ${inputTokens} tokens leaves no room to reply in a context of ${contextTokens}.`;
    throw new ModelError("context_overflow", message, { free: true });
  }

  const sequence = await engine.sequence(contextTokens, call.planShape ? "plan" : "step");
  const sampler = new Sampler(engine, sequence, { cap, contextTokens, temperature, signal });
  const exchange = { engine, call, prompt, sampler };
  const callable = tools.filter(({ name }) => typeof toolChoice !== "object" || name === toolChoice.name);
  let written: Written;
  if (callable.length === 0 || toolChoice === "none") written = await answer(exchange);
  else if ((toolChoice ?? "auto") === "auto") written = await answerOrCall(exchange, callable);
  else written = await callTool(exchange, callable, "");
  const { outputTokens, cachedInputTokens, isCutOff } = sampler;
  return {
    ...written,
    finish: written.toolCalls ? "tools" : isCutOff ? "length" : "stop",
    usage: { inputTokens, outputTokens, cachedInputTokens },
  };
}

async function answer({ engine, call, prompt, sampler }: Exchange): Promise<Written> {
  const grammar = await grammarFor(engine.runtime.llama, call);
  const showUpTo = streamTo(call.onText);
  const text = await sampler.write(prompt.tokens, {
    grammar,
    isEnough(text) {
      showUpTo(text);
      return grammar !== undefined && text.endsWith(JSON_END);
    },
  });
  showUpTo(text);
  return { text: grammar ? text.trimEnd() : text };
}

/** Lets the model write freely until it begins a call. */
async function answerOrCall(exchange: Exchange, tools: readonly Tool[]): Promise<Written> {
  const { call, prompt, sampler } = exchange;
  const [opener = ""] = prompt.callSyntax.beforeName.toString().trim().split("\n");
  const beforeCall = (text: string): string =>
    text.slice(0, text.includes(opener) ? text.indexOf(opener) : text.length - overlap(text, opener));
  const wantsJson = call.output?.json !== undefined;
  const showUpTo = streamTo(wantsJson ? () => {} : call.onText);
  const text = await sampler.write(prompt.tokens, {
    showsControlTokens: true,
    isEnough(text) {
      showUpTo(beforeCall(text));
      return text.includes(opener) || (wantsJson && beforeCall(text).trim() !== "");
    },
  });
  if (text.includes(opener)) return callTool(exchange, tools, beforeCall(text));
  // It has chosen to answer, so it starts again under the answer's grammar.
  if (wantsJson) return answer(exchange);
  showUpTo(text);
  return { text };
}

/** One call, which grammars hold to a tool that exists and to its schema. `text` is what the model said first. */
async function callTool(
  { engine, prompt, sampler }: Exchange,
  tools: readonly Tool[],
  text: string,
): Promise<Written> {
  const { llama, library } = engine.runtime;
  const { beforeName, beforeArguments } = prompt.callSyntax;
  const after = (...parts: (string | LlamaText)[]): Token[] => [
    ...prompt.tokens,
    ...library.LlamaText(text, beforeName, ...parts).tokenize(engine.model.tokenizer, "trimLeadingSpace"),
  ];
  let [tool] = tools;
  if (tools.length > 1) {
    // The character after the name tells "read" from "read_file".
    const [end = "\n"] = beforeArguments.toString();
    const names = tools.map(({ name }) => name + end);
    const grammar = await oneOfGrammar(llama, names);
    tool =
      tools[
        names.indexOf(await sampler.write(after(), { grammar, isEnough: (name) => names.includes(name) }))
      ];
  }
  if (!tool) return { text };
  const json = await sampler.write(after(tool.name, beforeArguments), {
    grammar: await argumentsGrammar(llama, tool.parameters),
    isEnough: (json) => json.trimEnd().endsWith("}") && parseJson(json) !== undefined,
  });
  if (sampler.isCutOff) return { text };
  return { text, toolCalls: [{ id: `call_${randomUUID()}`, name: tool.name, arguments: json.trim() }] };
}

/** Turns ever longer starts of a text into deltas. */
function streamTo(onText: (delta: string) => void): (text: string) => void {
  let shown = 0;
  return (text) => {
    if (text.length <= shown) return;
    onText(text.slice(shown));
    shown = text.length;
  };
}
