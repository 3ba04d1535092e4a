import { posix } from "node:path";
import type { TextFile } from "../domain/task.ts";
import { hasGeneratedName, hasGeneratedText } from "../files/generated.ts";
import { FILE_LIMITS } from "../files/limits.ts";
import { ProjectFiles } from "../files/project-files.ts";
import { readContent } from "../files/read-file.ts";
import { listPaths } from "./ripgrep.ts";

/** Only this many files, and this much text, are read to be ranked. Their paths decide which. */
const MAX_CANDIDATES = 1000;
const MAX_READ_CHARACTERS = 16_000_000;
/** What a line's number and a file's heading add in a prompt. */
const LINE_OVERHEAD = 5;
const FILE_OVERHEAD = 30;

interface Candidate extends TextFile {
  isNamed: boolean;
  words: ReadonlySet<string>;
}

/**
 * The project's files that are most likely to matter to `hint`, for a worker that cannot look for itself:
 * those that it names, those that they refer to, those that share its rarer words, and then small ones.
 */
export async function likelyFiles(root: string, hint: string, maxCharacters: number): Promise<TextFile[]> {
  const wanted = wordsOf(hint);
  const candidates = await readCandidates(new ProjectFiles(root), hint, wanted, maxCharacters);
  const holders = new Map<string, number>();
  for (const word of candidates.flatMap(({ words }) => [...words]))
    holders.set(word, (holders.get(word) ?? 0) + 1);
  const rarity = (word: string): number => Math.log(1 + candidates.length / (holders.get(word) ?? 1));
  const referredTo = new Set(
    candidates.flatMap(({ isNamed, text }) => (isNamed ? (text.match(/[\w-]+/g) ?? []) : [])),
  );

  const ranked = candidates
    .map((file) => ({
      file,
      tier: file.isNamed ? 0 : referredTo.has(posix.parse(file.path).name) ? 1 : 2,
      // A long file holds more words by chance.
      score: [...file.words].reduce((sum, word) => sum + rarity(word), 0) / Math.log(100 + file.text.length),
    }))
    .sort((a, b) => a.tier - b.tier || b.score - a.score || a.file.text.length - b.file.text.length);

  const chosen: TextFile[] = [];
  let room = maxCharacters;
  for (const { path, text } of ranked.map(({ file }) => file)) {
    const size = FILE_OVERHEAD + path.length + text.length + LINE_OVERHEAD * text.split("\n").length;
    if (size > room) continue;
    chosen.push({ path, text });
    room -= size;
  }
  return chosen;
}

async function readCandidates(
  project: ProjectFiles,
  hint: string,
  wanted: ReadonlySet<string>,
  maxCharacters: number,
): Promise<Candidate[]> {
  const shared = (text: string): Set<string> =>
    new Set([...wordsOf(text)].filter((word) => wanted.has(word)));
  const isNamed = namedIn(hint);
  const byPath = (await listPaths(project)).paths
    .filter((path) => isNamed(path) || !hasGeneratedName(path))
    .map((path) => ({ path, named: isNamed(path), shares: shared(path).size, depth: path.split("/").length }))
    .sort(
      (a, b) =>
        Number(b.named) - Number(a.named) ||
        b.shares - a.shares ||
        a.depth - b.depth ||
        (a.path < b.path ? -1 : 1),
    );

  const candidates: Candidate[] = [];
  let read = 0;
  for (const { path, named } of byPath.slice(0, MAX_CANDIDATES)) {
    const file = await project.find(path);
    const content =
      "real" in file
        ? await readContent(file.real, Math.min(maxCharacters, FILE_LIMITS.promptFileBytes))
        : undefined;
    if (content?.kind !== "text" || content.text === "") continue;
    const { text } = content;
    if (named || !hasGeneratedText(path, text))
      candidates.push({ path, text, isNamed: named, words: shared(`${path} ${text}`) });
    read += text.length;
    if (read > MAX_READ_CHARACTERS) break;
  }
  return candidates;
}

/** A hint names a file by its name alone, or by a path that ends as the file's does, as in a stack trace. */
function namedIn(hint: string): (path: string) => boolean {
  const mentions = (hint.replaceAll("\\", "/").match(/[\p{L}\p{N}_./@+-]+/gu) ?? []).map((mention) =>
    mention.replace(/\.$/, ""),
  );
  const endings = new Set(
    mentions.flatMap((mention) =>
      mention
        .split("/")
        .slice(-12)
        .map((_, at, parts) => parts.slice(at).join("/")),
    ),
  );
  const bare = new Set(mentions.filter((mention) => mention.includes(".")));
  return (path) => endings.has(path) || bare.has(posix.basename(path));
}

/** `roundRefunds` and `round_refund` both hold "round" and "refund". */
function wordsOf(text: string): Set<string> {
  const words = text.match(/\p{Lu}?\p{Ll}{2,}|\p{Lu}{3,}(?!\p{Ll})|\p{Lo}{2,}/gu) ?? [];
  return new Set(words.map((word) => word.toLowerCase().replace(/s$/, "")));
}
