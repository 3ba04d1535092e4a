import type { Workspace } from "../domain/workspace.ts";
import { ProjectFiles } from "../files/project-files.ts";

/** A workspace's files as they are now. Commands show them at the project's own path, so that names them too. */
export async function filesOf(workspace: Workspace): Promise<ProjectFiles> {
  return new ProjectFiles(await workspace.folderToRead(), workspace.project);
}
