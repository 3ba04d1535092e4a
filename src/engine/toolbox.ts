import type { Workspace } from "../domain/workspace.ts";
import { messageOf } from "../errors.ts";
import type { ProviderContext } from "../model/provider.ts";
import type { Secrets } from "../text/secrets.ts";
import { guarded } from "../tools/define-tool.ts";
import type { McpServer } from "../tools/mcp-server.ts";
import type { ToolSettings } from "../tools/settings.ts";
import type { StepTools, ToolSource, WorkerTool } from "../tools/tool.ts";
import type { WorkspaceToolSettings } from "../tools/workspace-tools.ts";

const KEY_VARIABLE = /key|token|secret|password/i;

/** The tools that a config offers. What is costly to start is started on first use, and shared between runs. */
export class Toolbox {
  readonly #settings: ToolSettings;
  readonly #context: ProviderContext;
  readonly #secrets: Secrets;
  #servers: Promise<McpServer[]> | undefined;
  #runCode: Promise<WorkerTool> | undefined;
  #closed = false;

  constructor(settings: ToolSettings | undefined, context: ProviderContext, secrets: Secrets) {
    this.#settings = settings ?? {};
    this.#context = context;
    this.#secrets = secrets;
    for (const { env = {} } of Object.values(settings?.mcpServers ?? {})) {
      for (const [name, value] of Object.entries(env)) if (KEY_VARIABLE.test(name)) secrets.add(value);
    }
  }

  /** Undefined when the run has no tools. Without `inProject`, its steps have no workspace, and `newRunner` may give each a shell on the attachments. `programs` are the caller's own. */
  forRun(
    inProject?: Omit<WorkspaceToolSettings, "secrets">,
    newRunner?: () => Workspace["exec"],
    programs: readonly WorkerTool[] = [],
  ): ToolSource | undefined {
    const { runCode, mcpServers = {} } = this.#settings;
    const sources: (() => Promise<StepTools>)[] = [];
    if (runCode)
      sources.push(async () => ({ tools: [await (this.#runCode ??= this.#loadRunCode())], warnings: [] }));
    if (Object.keys(mcpServers).length > 0) sources.push(() => this.#serverTools());
    if (sources.length === 0 && !inProject && !newRunner && programs.length === 0) return undefined;
    const secrets = this.#secrets;
    let loading: Promise<StepTools> | undefined;
    return async (workspace, model) => {
      const { tools, warnings } = await (loading ??= gather(sources));
      const own =
        workspace &&
        inProject &&
        (await import("../tools/workspace-tools.ts")).workspaceTools(workspace, model, {
          ...inProject,
          secrets,
        });
      const shell = newRunner ? [(await import("../tools/shell.ts")).attachmentsShellTool(newRunner())] : [];
      const safe = (tool: WorkerTool): WorkerTool => guarded(tool, secrets);
      const ours = [...(own?.tools ?? []), ...[...shell, ...tools].map(safe)];
      const taken = new Set(programs.map(({ definition }) => definition.name));
      const isReplaced = ({ definition }: WorkerTool): boolean => taken.has(definition.name);
      const replaced = ours
        .filter(isReplaced)
        .map(
          ({ definition }) =>
            `Your tool ${definition.name} takes the place of the conductor's own. To have both, rename it.`,
        );
      return {
        ...own,
        tools: [...ours.filter((tool) => !isReplaced(tool)), ...programs.map(safe)],
        warnings: secrets.hideIn([...warnings, ...replaced]),
      };
    };
  }

  async close(): Promise<void> {
    this.#closed = true;
    const servers = await this.#servers?.catch(() => undefined);
    await Promise.all(servers?.map((server) => server.close()) ?? []);
  }

  /** Where there is no sandbox, Python is not offered. That is the usual case off Linux, so it is no warning. */
  async #loadRunCode(): Promise<WorkerTool> {
    const [{ runCodeTool }, { sandboxedPython }] = await Promise.all([
      import("../tools/run-code.ts"),
      import("../sandbox/python.ts"),
    ]);
    return runCodeTool(await sandboxedPython(this.#context.env).catch(() => undefined));
  }

  async #serverTools(): Promise<StepTools> {
    if (this.#closed) return { tools: [], warnings: [] };
    this.#servers ??= import("../tools/mcp-server.ts").then(({ McpServer }) =>
      Object.entries(this.#settings.mcpServers ?? {}).map(
        ([name, settings]) => new McpServer(name, settings, this.#context, this.#secrets),
      ),
    );
    return gather((await this.#servers).map((server) => () => server.tools()));
  }
}

/** A source that fails costs its own tools and no others. */
async function gather(sources: readonly (() => Promise<StepTools>)[]): Promise<StepTools> {
  const failed = (error: unknown): StepTools => ({
    tools: [],
    warnings: [`Workers go without some tools. ${messageOf(error)}`],
  });
  const loaded = await Promise.all(sources.map((load) => load().catch(failed)));
  const warnings = loaded.flatMap((each) => each.warnings);
  const tools = new Map<string, WorkerTool>();
  for (const tool of loaded.flatMap((each) => each.tools)) {
    const { name } = tool.definition;
    if (tools.has(name)) warnings.push(`Two tools would be named ${name}, so only the first is offered.`);
    else tools.set(name, tool);
  }
  return { tools: [...tools.values()], warnings };
}
