import type { CheckRunner } from "../checks/check.ts";
import type { TextFile } from "../domain/task.ts";
import type { Workspace } from "../domain/workspace.ts";
import type { ModelTraits } from "../model/model.ts";
import type { Secrets } from "../text/secrets.ts";
import { guarded } from "./define-tool.ts";
import { editTools } from "./edit-tools.ts";
import { likelyFiles } from "./likely-files.ts";
import { listFilesTool } from "./list-files.ts";
import { readFileTool } from "./read-file.ts";
import { runCheckTool } from "./run-check.ts";
import { searchTool } from "./search.ts";
import { shellTool } from "./shell.ts";
import type { StepTools, WorkerTool } from "./tool.ts";

export interface WorkspaceToolSettings {
  secrets: Secrets;
  /** If it can run on the step's files. */
  check: CheckRunner | undefined;
  /** False when only a check names the folder, so that the user has not offered its files to be read. */
  mayExplore: boolean;
  hasNetwork: boolean;
  /** The folder that holds the run's attachments. */
  attached?: string;
}

export function workspaceTools(
  workspace: Workspace,
  { editFormat }: ModelTraits,
  settings: WorkspaceToolSettings,
): StepTools {
  const { secrets, check, mayExplore, hasNetwork, attached } = settings;
  const safe = (tool: WorkerTool): WorkerTool => guarded(tool, secrets);
  const changing = (tool: WorkerTool): WorkerTool => withSnapshot(tool, workspace);
  const checking = check ? [safe(runCheckTool(workspace, check))] : [];
  if (!mayExplore) {
    const patching = editTools(workspace, secrets).filter(
      ({ definition }) => definition.name === "apply_patch",
    );
    return { tools: [...patching.map(changing), ...checking], warnings: [] };
  }
  const read = readFileTool(workspace, secrets);
  const tools = [
    ...[listFilesTool(workspace), searchTool(workspace, secrets), read].map(safe),
    ...editTools(workspace, secrets, editFormat, read).map(changing),
    ...(workspace.canRun ? [changing(safe(shellTool(workspace, hasNetwork, attached)))] : []),
    ...checking,
  ];
  const projectFiles = async (hint: string, maxCharacters: number): Promise<TextFile[]> => {
    const files = await likelyFiles(await workspace.folderToRead(), hint, maxCharacters);
    for (const { text } of files) await secrets.learn(text);
    return secrets.hideIn(files);
  };
  return { tools, warnings: [], projectFiles };
}

/** Even a call that fails may have changed files. */
function withSnapshot(tool: WorkerTool, workspace: Workspace): WorkerTool {
  return {
    ...tool,
    run: async (...args) => ({ ...(await tool.run(...args)), snapshot: await workspace.snapshot() }),
  };
}
