import type { ResponseApplyPatchToolCall } from "openai/resources/responses/responses";
import { describe, expect, test } from "vitest";
import type { EditFormat, ToolTurn } from "../../../src/domain/task.ts";
import type { Workspace } from "../../../src/domain/workspace.ts";
import type { Completion } from "../../../src/model/model.ts";
import { bedrock } from "../../../src/providers/clouds/bedrock.ts";
import { vertex } from "../../../src/providers/clouds/vertex.ts";
import { Secrets } from "../../../src/text/secrets.ts";
import { editTools } from "../../../src/tools/edit-tools.ts";
import type { WorkerTool } from "../../../src/tools/tool.ts";
import type { MockRequest } from "../../support/provider-server.ts";
import { ask, createModel, events, failureOf, type Kind, modelOf, refusal, setUp } from "./harness.ts";

const CLAUDE: EditFormat = "anthropic-text-editor";
const OPENAI: EditFormat = "openai-apply-patch";
const READ = { name: "read_file", parameters: { type: "object" } };

function outputFor(format: EditFormat) {
  const [native] = editTools({} as Workspace, new Secrets(), format, {} as WorkerTool);
  return { tools: [READ, native!.definition] };
}

test.each<[Kind, string, EditFormat | undefined]>([
  ["anthropic", "claude-sonnet-5-6", CLAUDE],
  ["anthropic", "claude-3-5-haiku-latest", undefined],
  ["anthropic", "kimi-k2", undefined],
  ["responses", "gpt-6.2-sol", OPENAI],
  ["responses", "gpt-4.1", undefined],
  ["responses", "gpt-5.1-codex", OPENAI],
  ["chat", "gpt-6.2-sol", undefined],
  ["chat", "claude-sonnet-5-6", undefined],
  ["compatible", "anthropic/claude-sonnet-5-6", undefined],
  ["compatible", "gpt-5.1-codex", undefined],
])("on %s, %s edits with %s", async (kind, model, format) => {
  expect((await createModel(kind, { model, baseURL: "http://127.0.0.1:1" })).traits.editFormat).toBe(format);
});

test.each([
  [
    { provider: "bedrock", model: "us.anthropic.claude-sonnet-4-5-20250929-v1:0", region: "us-east-1" },
    CLAUDE,
  ],
  [{ provider: "vertex", model: "claude-sonnet-4-5@20250929", project: "p", region: "global" }, CLAUDE],
  [{ provider: "vertex", model: "gemini-4-neon", project: "p", region: "global" }, undefined],
] as const)("%j edits with %s", async (settings, format) => {
  expect((await modelOf({ bedrock, vertex }[settings.provider], settings)).traits.editFormat).toBe(format);
});

test("Claude is offered its text editor by type, and its call is an ordinary one", async () => {
  const call = { id: "t1", name: "str_replace_based_edit_tool", arguments: '{"command":"view","path":"f"}' };
  const { model, requests } = await setUp("anthropic", { toolCalls: [call] });
  expect((await ask(model, { output: outputFor(CLAUDE) })).toolCalls).toEqual([call]);
  expect(requests[0]?.body.tools).toEqual([
    { name: "read_file", input_schema: READ.parameters },
    { type: "text_editor_20250728", name: call.name },
  ]);
});

describe("OpenAI's apply_patch", () => {
  const operation = { type: "update_file", path: "f", diff: "@@\n-a\n+b\n" } as const;
  const patchCall: ResponseApplyPatchToolCall = {
    type: "apply_patch_call",
    id: "apc_1",
    call_id: "c2",
    status: "completed",
    operation,
  };
  const readCall = { type: "function_call", call_id: "c1", name: "read_file", arguments: "{}" };
  const reply = events({
    type: "response.completed",
    response: { status: "completed", output: [readCall, patchCall] },
  });
  const output = outputFor(OPENAI);

  /** As the journal gives it back. */
  function turnOf({ toolCalls, providerState }: Completion, isError?: boolean): ToolTurn {
    const results = [
      { id: "c1", text: "a" },
      { id: "c2", text: "Said.", isError },
    ];
    return JSON.parse(JSON.stringify({ text: "", calls: toolCalls, results, providerState }));
  }

  test.each([
    [false, "completed"],
    [true, "failed"],
  ])("has its own call and output items (an error: %s)", async (isError, status) => {
    const { model, requests } = await setUp("responses", reply);
    const first = await ask(model, { output: { ...output, toolChoice: { name: "apply_patch" } } });
    expect(first.toolCalls?.[1]).toEqual({
      id: "c2",
      name: "apply_patch",
      arguments: JSON.stringify(operation),
    });
    expect(requests[0]?.body.tools[1]).toEqual({ type: "apply_patch" });
    expect(requests[0]?.body.tool_choice).toEqual({ type: "apply_patch" });
    await ask(model, { output, toolTurns: [turnOf(first, isError)] });
    expect(requests[1]?.body.input.slice(1)).toEqual([
      readCall,
      patchCall,
      { type: "function_call_output", call_id: "c1", output: "a" },
      { type: "apply_patch_call_output", call_id: "c2", status, output: "Said." },
    ]);
  });

  test("its earlier calls become a function's once it is refused", async () => {
    const { model, requests } = await setUp("responses", () =>
      requests.length === 2 ? refusal("Invalid value: 'apply_patch_call'.") : reply,
    );
    const call = { output, toolTurns: [turnOf(await ask(model, { output }))] };
    expect((await failureOf(model, call)).fault).toBe("adapted");
    await ask(model, call);
    expect(requests[2]?.body.input.slice(2)).toMatchObject([
      { type: "function_call", call_id: "c2", name: "apply_patch", arguments: JSON.stringify(operation) },
      { type: "function_call_output", call_id: "c1" },
      { type: "function_call_output", call_id: "c2" },
    ]);
  });
});

test.each<[Kind, EditFormat, string]>([
  ["anthropic", CLAUDE, "tools.1: Input tag 'text_editor_20250728' does not match any of the expected tags"],
  ["anthropic", CLAUDE, "tools.1.custom.input_schema: Field required"],
  ["responses", OPENAI, "Tool 'apply_patch' is not supported with this model."],
  ["responses", OPENAI, "tools[1].type must be 'function'"],
])("on %s, a server that refuses %s gets a function: %s", async (kind, format, words) => {
  const schemaIn = ({ body }: MockRequest) => body.tools[1].input_schema ?? body.tools[1].parameters;
  const { model, requests } = await setUp(kind, (request) => (schemaIn(request) ? "Done." : refusal(words)));
  const output = outputFor(format);
  expect(await failureOf(model, { output })).toMatchObject({ fault: "adapted", details: { free: true } });
  expect((await ask(model, { output })).text).toBe("Done.");
  expect(requests[1]?.body.tools[1].name).toBe(output.tools[1]?.name);
  expect(schemaIn(requests[1]!)).toEqual(output.tools[1]?.parameters);
});
