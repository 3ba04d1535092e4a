// A patch has two parts, its code and its tests, and each must be run without the other.
import { posix } from "node:path";
import type { Snapshot } from "../domain/workspace.ts";
import { DiffError } from "../edits/diff.ts";
import { type FileEdit, type FileState, readState } from "../edits/edits.ts";
import { hasTestName, isTestFile } from "../files/test-files.ts";
import type { Workspaces } from "../workspace/workspaces.ts";
import { splitInlineTests } from "./rust-tests.ts";
import { testChange } from "./test-edits.ts";

export interface PatchFile extends FileEdit {
  /** From the repository's top. */
  fullPath: string;
  /** `data` is a new file among the tests that is none itself. The project's own tests may need it as much as the patch's. */
  kind: "code" | "tests" | "data" | "both";
  /** The text of its tests before and after the patch. Absent if they are the same. */
  tests?: [before: string, after: string];
}

/** The files that a snapshot changes. */
export async function patchFiles(
  snapshot: Snapshot,
  paths: readonly string[],
  workspaces: Workspaces,
): Promise<PatchFile[]> {
  const workspace = workspaces.open(snapshot, "check");
  try {
    const [original, folder] = [workspaces.project.copy.at(workspaces.root), await workspace.folderToRead()];
    const files = paths.map((fullPath) => {
      const path = workspaces.shown(fullPath);
      return classified({ path, before: stateOf(original, path), after: stateOf(folder, path) }, fullPath);
    });
    return files.map((file) => (isNewCode(file, files) ? { ...file, kind: "code", tests: undefined } : file));
  } finally {
    await workspace.close();
  }
}

/** A name such as ab-test.js does not make a test of a new file that the patch's code imports. */
function isNewCode({ path, before, kind }: PatchFile, files: readonly PatchFile[]): boolean {
  if (before || kind !== "tests" || isTestFile(`${posix.dirname(path)}/file`)) return false;
  const stem = posix.parse(path).name;
  const imports = (line: string): boolean => /\b(?:import|require|from)\b/.test(line) && line.includes(stem);
  return files.some(
    (file) =>
      file.kind === "code" &&
      !/\.(?:md|rst|txt)$/i.test(file.path) &&
      textsOf(file)[1].split("\n").some(imports),
  );
}

export function classified(edit: FileEdit, fullPath = edit.path): PatchFile {
  const { path, before } = edit;
  const texts = textsOf(edit);
  const isFixtures = posix.basename(path) === "conftest.py";
  if (isTestFile(path) || isFixtures)
    return {
      ...edit,
      fullPath,
      kind: before || isFixtures || hasTestName(path) ? "tests" : "data",
      tests: texts,
    };
  const [old = "", now = ""] = path.endsWith(".rs") ? texts.map((text) => splitInlineTests(text).tests) : [];
  return old === now
    ? { ...edit, fullPath, kind: "code" }
    : { ...edit, fullPath, kind: "both", tests: [old, now] };
}

/** Code that tests share, such as a fake, and that only gains lines. The patch's code may need those. */
export function isExtendedHelper({ path, before, kind, tests }: PatchFile): boolean {
  const isHelper = /(?<!conftest)\.(?:[cm]?[jt]sx?|py|go|rs|rb|java|kt)$/.test(path) && !hasTestName(path);
  return kind === "tests" && isHelper && Boolean(before && tests && testChange(tests) === "adds");
}

export function textsOf({ before, after }: FileEdit): [before: string, after: string] {
  return [before?.bytes.toString() ?? "", after?.bytes.toString() ?? ""];
}

function joinedWith(code: string, tests: string): string {
  return `${splitInlineTests(code).code}\n${tests}`;
}

/** The patch's code, with the project's tests as they were but for those that `keeps` accepts. */
export async function withOriginalTests(
  snapshot: Snapshot,
  files: readonly PatchFile[],
  workspaces: Workspaces,
  keeps: (file: PatchFile) => boolean = () => false,
): Promise<Snapshot> {
  // Tests in a file that the patch adds or removes cannot be had without the code around them.
  const undone = files.filter(
    (file) => !keeps(file) && (file.kind === "tests" || (file.kind === "both" && file.before && file.after)),
  );
  if (undone.length === 0) return snapshot;
  const texts = undone.flatMap((file) =>
    file.kind === "both"
      ? [[file.fullPath, joinedWith(textsOf(file)[1], file.tests?.[0] ?? "")] as const]
      : [],
  );
  const paths = undone.filter(({ kind }) => kind === "tests").map(({ fullPath }) => fullPath);
  return workspaces.mix(snapshot, { from: undefined, paths, texts });
}

/** The patch's tests, on the project as it was or on the code of another patch. */
export async function withTestsOf(
  snapshot: Snapshot,
  files: readonly PatchFile[],
  workspaces: Workspaces,
  other: { snapshot: Snapshot; files: readonly PatchFile[] } = { snapshot: undefined, files: [] },
): Promise<Snapshot> {
  const texts = files.flatMap((file) => {
    const theirs = other.files.find(({ path }) => path === file.path);
    const code = theirs ? theirs.after : file.before;
    return file.kind === "both" && code
      ? [[file.fullPath, joinedWith(code.bytes.toString(), file.tests?.[1] ?? "")] as const]
      : [];
  });
  const paths = files
    .filter(({ kind }) => kind === "tests" || kind === "data")
    .map(({ fullPath }) => fullPath);
  const code = await withOriginalTests(other.snapshot, other.files, workspaces);
  return workspaces.mix(code, { from: snapshot, paths, texts });
}

function stateOf(root: string, path: string): FileState | undefined {
  try {
    return readState(root, path);
  } catch (error) {
    if (!(error instanceof DiffError)) throw error;
    // A link counts as a file with nothing in it.
    return { bytes: Buffer.alloc(0), mode: 0 };
  }
}
