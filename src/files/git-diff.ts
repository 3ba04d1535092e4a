import { join } from "node:path";
import { linesOf } from "../events/prompt-text.ts";
import type { DiffSource, TextFile } from "../domain/task.ts";
import { listOf } from "../text/format.ts";
import { oneLine } from "../text/shorten.ts";
import { type Attachment, attachmentOf, type Collection } from "./collection.ts";
import { contentOf, type FileContent, PRIVATE_KEY } from "./content.ts";
import { gitPathsOf } from "./diff-sections.ts";
import { DEPENDENCY_FOLDERS, GENERATED, hasGeneratedName, hasGeneratedText } from "./generated.ts";
import { patchSections } from "./git-patch.ts";
import { cannotDiff, type Git } from "./git.ts";
import { gitChanges } from "./git-changes.ts";
import { FILE_LIMITS, formatMib } from "./limits.ts";
import { ProjectFiles } from "./project-files.ts";
import { readContent } from "./read-file.ts";
import { holdsPrivateKey } from "./private-key.ts";

interface Difference {
  diff: TextFile & { source: DiffSource };
  /** The files that it touches, as they are at its end, by their real paths. */
  touched: Map<string, Attachment>;
}

/** One file's part of a diff. A renamed file has two paths, the new one first. An untracked one has no patch. */
interface Change {
  paths: string[];
  patch?: string;
}

/** A changed file, as it is at the end of the diff. */
interface Version {
  real: string;
  read(textLimit: number): Promise<FileContent>;
}

/** The difference of a real folder from a git revision, or between two, less the files that may not be attached. */
export async function readDifference(
  folder: string,
  ref: string,
  isExcluded: (path: string) => boolean,
  collection: Pick<Collection, "shown" | "skip">,
  only?: readonly string[],
): Promise<Difference> {
  const { git, commit, end, patch, untracked, messages, drift } = await gitChanges(folder, ref);
  const project = new ProjectFiles(folder);
  const touched = new Map<string, Attachment>();

  /** What the change adds to the diff. */
  const admit = async (change: Change): Promise<string> => {
    const { paths, patch } = change;
    const [name = ""] = paths;
    const path = join(folder, name);
    const skip = (reason: string, kept = ""): string => (collection.skip(path, reason), kept);
    if (paths.some((each) => isExcluded(join(folder, each)) || only?.includes(each) === false)) return "";
    for (const each of paths) {
      const hidden = await project.whyHidden(each);
      if (hidden) return skip(hidden);
    }
    if (hasGeneratedName(name) || name.split("/").some((part) => DEPENDENCY_FOLDERS.includes(part)))
      return skip(GENERATED.reason);
    if (patch && holdsPrivateKey(patch.replace(/^[-+ ]/gm, ""))) return skip(PRIVATE_KEY.reason);
    if (patch && /^deleted file mode /m.test(patch)) return patch;

    const file = await (end ? inCommit(git, end, path, change) : inWorkingTree(project, name));
    if ("reason" in file) return skip(file.reason);
    // A file that is too large to attach may still have a small patch, but only if it is known to hold no key.
    const content = await file.read(FILE_LIMITS.sourceBytes);
    if (content.kind === "refused") return skip(content.reason);
    if (content.kind === "text" && hasGeneratedText(name, content.text)) return skip(GENERATED.reason);
    const isPlain = content.kind === "text" && !content.extracted;
    const brief = `diff --git a/${name} b/${name}\nThe file is ${patch ? "changed" : "new"}. Its lines are not shown here.\n`;

    const attachment = attachmentOf(collection.shown(path), await file.read(FILE_LIMITS.promptFileBytes), {
      file: path,
      ...(end && { at: end }),
    });
    if ("reason" in attachment) return skip(attachment.reason, patch && isPlain ? patch : brief);
    touched.set(file.real, attachment);
    return isPlain ? (patch ?? newFilePatch(name, content.text)) : brief;
  };

  let text = "";
  const covered: string[] = [];
  for (const change of [...changesIn(patch), ...untracked.map((path) => ({ paths: [path] }))]) {
    const added = await admit(change);
    text += added;
    if (added) covered.push(...change.paths);
    if (text.length > FILE_LIMITS.promptFileBytes || touched.size > FILE_LIMITS.diffFiles) {
      const limit = `${formatMib(FILE_LIMITS.promptFileBytes)} or ${FILE_LIMITS.diffFiles} files`;
      throw cannotDiff(
        ref,
        `it is over the limit of ${limit}. Choose a nearer revision, or leave files out with "!GLOB".`,
      );
    }
  }

  const drifted: string[] = [];
  for (const name of new Set(changesIn(drift).flatMap(({ paths }) => paths)))
    if (!isExcluded(join(folder, name)) && !(await project.whyHidden(name))) drifted.push(name);
  const caution =
    drifted.length > 0
      ? `In the working tree, these files are not as this diff leaves them: ${oneLine(listOf(drifted), 1000)}.\n\n`
      : "";
  const source = { folder, commit, paths: covered, ...(end && { end, drifted }) };
  return {
    diff: { path: `git diff ${ref}`, text: text && caution + messages + text, isDiff: true, source },
    touched,
  };
}

function changesIn(patch: string): Change[] {
  return patchSections(patch)
    .filter((section) => section.startsWith("diff --git "))
    .map((section) => ({ paths: gitPathsOf(section), patch: section }));
}

async function inWorkingTree(project: ProjectFiles, name: string): Promise<Version | { reason: string }> {
  const file = await project.find(name);
  if ("reason" in file) return file;
  if (file.isFolder) return { reason: "it is a repository of its own, or a link to a folder" };
  return { real: file.real, read: (limit) => readContent(file.real, limit) };
}

async function inCommit(
  git: Git,
  commit: string,
  path: string,
  { paths: [name = ""], patch = "" }: Change,
): Promise<Version | { reason: string }> {
  if (/^(?:new file mode|index \S+) 120000$/m.test(patch)) return { reason: "it is a link" };
  const bytes = await git.bytesAt(commit, name);
  if (!bytes) return { reason: "it is too large, or git cannot read it" };
  return { real: path, read: (limit) => contentOf(name, bytes, limit) };
}

function newFilePatch(path: string, text: string): string {
  const header = `diff --git a/${path} b/${path}\nnew file mode 100644\n`;
  if (text === "") return header;
  const lines = linesOf(text).map((line) => `+${line}\n`);
  return `${header}--- /dev/null\n+++ b/${path}\n@@ -0,0 +1,${lines.length} @@\n${lines.join("")}`;
}
