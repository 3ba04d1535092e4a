import type { CheckRunner } from "../checks/check.ts";
import { messageOf } from "../errors.ts";
import type { Project, TextFile } from "../domain/task.ts";
import type { ProviderContext } from "../model/provider.ts";
import type { Secrets } from "../text/secrets.ts";
import { guarded } from "../tools/define-tool.ts";
import type { McpServer } from "../tools/mcp-server.ts";
import { runCheckTool } from "../tools/run-check.ts";
import type { ToolSettings } from "../tools/settings.ts";
import type { RunTools, WorkerTool } from "../tools/tool.ts";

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

  /** Undefined when the run has no tools. The loader does its work once, and never rejects. */
  forRun({
    project,
    check,
  }: {
    project?: Project;
    check?: CheckRunner;
  }): (() => Promise<RunTools>) | undefined {
    const { runCode, mcpServers = {} } = this.#settings;
    const sources: (() => Promise<RunTools>)[] = [];
    const own = (tools: WorkerTool[]): RunTools => ({ tools, warnings: [] });
    if (project) sources.push(async () => own(await this.#projectTools(project.root)));
    if (check?.baseline) sources.push(async () => own([runCheckTool(check)]));
    if (runCode) sources.push(async () => own([await (this.#runCode ??= this.#loadRunCode())]));
    if (Object.keys(mcpServers).length > 0) sources.push(() => this.#serverTools());
    if (sources.length === 0) return undefined;
    let loaded: Promise<RunTools> | undefined;
    return () => (loaded ??= this.#load(sources, project));
  }

  async close(): Promise<void> {
    this.#closed = true;
    const servers = await this.#servers?.catch(() => undefined);
    await Promise.all(servers?.map((server) => server.close()) ?? []);
  }

  async #load(
    sources: readonly (() => Promise<RunTools>)[],
    project: Project | undefined,
  ): Promise<RunTools> {
    const { tools, warnings } = await gather(sources);
    return {
      tools: tools.map((tool) => guarded(tool, this.#secrets)),
      warnings: this.#secrets.hideIn(warnings),
      ...(project && {
        projectFiles: (hint: string, maxCharacters: number) =>
          this.#likelyFiles(project, hint, maxCharacters),
      }),
    };
  }

  async #likelyFiles({ root }: Project, hint: string, maxCharacters: number): Promise<TextFile[]> {
    const { likelyFiles } = await import("../tools/likely-files.ts");
    return this.#secrets.hideIn(await likelyFiles(root, hint, maxCharacters));
  }

  async #projectTools(root: string): Promise<WorkerTool[]> {
    const [{ listFilesTool }, { searchTool }, { readFileTool }] = await Promise.all([
      import("../tools/list-files.ts"),
      import("../tools/search.ts"),
      import("../tools/read-file.ts"),
    ]);
    return [listFilesTool(root), searchTool(root, this.#secrets), readFileTool(root, this.#secrets)];
  }

  /** Where there is no sandbox, Python is not offered. That is the usual case off Linux, so it is no warning. */
  async #loadRunCode(): Promise<WorkerTool> {
    const [{ runCodeTool }, { sandboxedPython }] = await Promise.all([
      import("../tools/run-code.ts"),
      import("../sandbox/python.ts"),
    ]);
    return runCodeTool(await sandboxedPython(this.#context.env).catch(() => undefined));
  }

  async #serverTools(): Promise<RunTools> {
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
async function gather(sources: readonly (() => Promise<RunTools>)[]): Promise<RunTools> {
  const failed = (error: unknown): RunTools => ({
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
