import { join } from "node:path";
import { linesOf } from "../events/prompt-text.ts";
import type { TextFile } from "../domain/task.ts";
import { type Attachment, type Collection, readAttachment } from "./collection.ts";
import { PRIVATE_KEY } from "./content.ts";
import { DEPENDENCY_FOLDERS, GENERATED, hasGeneratedName, hasGeneratedText } from "./generated.ts";
import { patchSections } from "./git-patch.ts";
import { cannotDiff, gitChanges } from "./git.ts";
import { unquotePath } from "./git-path.ts";
import { FILE_LIMITS, formatMib } from "./limits.ts";
import { ProjectFiles } from "./project-files.ts";
import { readContent } from "./read-file.ts";
import { holdsPrivateKey } from "./private-key.ts";

interface Difference {
  diff: TextFile;
  /** The files that it touches, as they are now, by their real paths. */
  touched: Map<string, Attachment>;
}

/** One file's part of a diff. A renamed file has two paths, the new one first. An untracked one has no patch. */
interface Change {
  paths: string[];
  patch?: string;
}

/** The difference of a real folder from a git revision, less the files that may not be attached. */
export async function readDifference(
  folder: string,
  ref: string,
  isExcluded: (path: string) => boolean,
  collection: Pick<Collection, "shown" | "skip">,
): Promise<Difference> {
  const { commit, patch, untracked } = await gitChanges(folder, ref);
  const project = new ProjectFiles(folder);
  const touched = new Map<string, Attachment>();

  /** What the change adds to the diff. */
  const admit = async ({ paths, patch }: Change): Promise<string> => {
    const [name = ""] = paths;
    const path = join(folder, name);
    const skip = (reason: string, kept = ""): string => (collection.skip(path, reason), kept);
    if (paths.some((each) => isExcluded(join(folder, each)))) return "";
    for (const each of paths) {
      const hidden = await project.whyHidden(each);
      if (hidden) return skip(hidden);
    }
    if (hasGeneratedName(name) || name.split("/").some((part) => DEPENDENCY_FOLDERS.includes(part)))
      return skip(GENERATED.reason);
    if (patch && holdsPrivateKey(patch.replace(/^[-+ ]/gm, ""))) return skip(PRIVATE_KEY.reason);
    if (patch && /^deleted file mode /m.test(patch)) return patch;

    const file = await project.find(name);
    if ("reason" in file) return skip(file.reason);
    if (file.isFolder) return skip("it is a repository of its own, or a link to a folder");
    // A file that is too large to attach may still have a small patch, but only if it is known to hold no key.
    const content = await readContent(file.real, FILE_LIMITS.sourceBytes);
    if (content.kind === "refused") return skip(content.reason);
    if (content.kind === "text" && hasGeneratedText(name, content.text)) return skip(GENERATED.reason);
    const isPlain = content.kind === "text" && !content.extracted;
    const brief = `diff --git a/${name} b/${name}\nThe file is ${patch ? "changed" : "new"}. Its lines are not shown here.\n`;

    const attachment = await readAttachment(collection.shown(path), { path, real: file.real });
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
    if (text.length > FILE_LIMITS.textFileBytes || touched.size > FILE_LIMITS.files) {
      const limit = `${formatMib(FILE_LIMITS.textFileBytes)} or ${FILE_LIMITS.files} files`;
      throw cannotDiff(
        ref,
        `it is over the limit of ${limit}. Choose a nearer revision, or leave files out with "!GLOB".`,
      );
    }
  }
  return { diff: { path: `git diff ${ref}`, text, source: { folder, commit, paths: covered } }, touched };
}

function changesIn(patch: string): Change[] {
  return patchSections(patch)
    .filter((section) => section.startsWith("diff --git "))
    .map((section) => {
      const [header = "", ...lines] = section.split("\n", 7);
      const renamed = lines.flatMap((line) => /^rename (?:from|to) (.*)$/s.exec(line)?.slice(1) ?? []);
      // Unless the file was renamed, the header holds its name twice: a/NAME b/NAME.
      const names = header.slice("diff --git ".length);
      const paths =
        renamed.length > 0
          ? renamed.reverse().map(unquotePath)
          : [unquotePath(names.slice(0, names.length >> 1)).slice(2)];
      return { paths, patch: section };
    });
}

function newFilePatch(path: string, text: string): string {
  const header = `diff --git a/${path} b/${path}\nnew file mode 100644\n`;
  if (text === "") return header;
  const lines = linesOf(text).map((line) => `+${line}\n`);
  return `${header}--- /dev/null\n+++ b/${path}\n@@ -0,0 +1,${lines.length} @@\n${lines.join("")}`;
}
