import type { ChatHistoryItem, ChatModelFunctions, ChatWrapper, LlamaText, Token } from "node-llama-cpp";
import type { Tool, ToolTurn } from "../../domain/task.ts";
import type { ModelCall } from "../../model/model.ts";
import { parseJson } from "../../text/json.ts";
import type { LocalEngine } from "./engine.ts";

export interface LocalPrompt {
  tokens: Token[];
  /** What the model writes before a tool's name, and between the name and the arguments. */
  callSyntax: { beforeName: LlamaText; beforeArguments: LlamaText };
}

/** The form of Hermes, Qwen and SmolLM3. */
const TAGGED = {
  beforeName: '<tool_call>\n{"name": "',
  beforeArguments: '", "arguments": ',
  end: "}\n</tool_call>",
};

/** Only the template's own markers become control tokens. The same characters in a prompt stay text. */
export function promptFor(engine: LocalEngine, call: ModelCall): LocalPrompt {
  const { LlamaText, SpecialTokensText, JinjaTemplateChatWrapper } = engine.runtime.library;
  const { output: { tools = [] } = {}, toolTurns = [] } = call;
  const opening: ChatHistoryItem[] = [{ type: "user", text: call.prompt }];
  if (call.system) opening.unshift({ type: "system", text: call.system });
  const tokensOf = (
    chat: ChatWrapper,
    turns: ChatHistoryItem[],
    availableFunctions?: ChatModelFunctions,
  ): Token[] =>
    chat
      .generateContextState({ chatHistory: [...opening, ...turns], availableFunctions })
      .contextText.tokenize(engine.model.tokenizer);

  const { chat } = engine;
  // Such a template asks for tagged calls but cannot write one, so the runtime would teach the model another form.
  const onlyDescribesCalls =
    chat instanceof JinjaTemplateChatWrapper &&
    !chat.usingJinjaFunctionCallTemplate &&
    chat.template.includes("<tool_call>");
  if (onlyDescribesCalls && tools.length + toolTurns.length > 0) {
    // These go through the template, so "<" is escaped, lest a description should spell a control token.
    const described = tools.map((tool) => JSON.stringify(tool).replaceAll("<", "\\u003c"));
    const turns = [
      ...toolTurns.flatMap(taggedTurn),
      { type: "model", response: [] } satisfies ChatHistoryItem,
    ];
    return {
      tokens: tokensOf(engine.chatWith({ tools: described }), turns),
      callSyntax: {
        beforeName: LlamaText(new SpecialTokensText(TAGGED.beforeName)),
        beforeArguments: LlamaText(TAGGED.beforeArguments),
      },
    };
  }
  const { call: syntax, parallelism } = chat.settings.functions;
  return {
    tokens: tokensOf(chat, [modelTurn(toolTurns)], tools.length > 0 ? functionsOf(tools) : undefined),
    callSyntax: {
      beforeName: LlamaText([parallelism?.call.sectionPrefix ?? "", syntax.prefix]),
      beforeArguments: LlamaText(syntax.paramsPrefix),
    },
  };
}

function functionsOf(tools: readonly Tool[]): ChatModelFunctions {
  return Object.fromEntries(
    tools.map(({ name, description, parameters }) => [name, { description, params: parameters }]),
  ) as ChatModelFunctions;
}

/** To the runtime, every call and result of a step is a part of one unfinished reply. */
function modelTurn(turns: readonly ToolTurn[]): ChatHistoryItem {
  const response = turns.flatMap(({ text, calls, results }) => [
    ...(text ? [text] : []),
    ...calls.map(({ id, name, arguments: json }, at) => ({
      type: "functionCall" as const,
      name,
      params: parseJson(json) ?? {},
      result: results.find((result) => result.id === id)?.text ?? "",
      startsNewChunk: at === 0,
    })),
  ]);
  return { type: "model", response };
}

function taggedTurn({ text, calls, results }: ToolTurn): ChatHistoryItem[] {
  const written = calls.map(
    (call) => `${TAGGED.beforeName}${call.name}${TAGGED.beforeArguments}${call.arguments}${TAGGED.end}`,
  );
  return [
    { type: "model", response: [text + written.join("\n")] },
    {
      type: "user",
      text: results.map((result) => `<tool_response>\n${result.text}\n</tool_response>`).join("\n"),
    },
  ];
}
