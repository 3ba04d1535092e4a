// The paths that a check's output says it could not open. Most are guesses, which the machine's files then sift.
import { dirname, join, resolve, sep } from "node:path";
import { smallText } from "../../system/small-text.ts";
import { editableInstalls } from "../../workspace/editable-installs.ts";
import { captured, type Failure } from "./failure.ts";

export interface NamedPath {
  readonly path: string;
  /** The output shows that it was to be written. */
  readonly isWritten: boolean;
  /** The system refused, which it does only where the folder is in view. */
  readonly isRefused: boolean;
}

const REFUSED = /EROFS|EACCES|Read-only file system|Permission denied|Operation not permitted/i;
const ABSENT =
  /ENOENT|No such file|not found|nonexistent|does(?: not|n't) exist|not a directory|(?:can(?:not|'t)|could(?: not|n't)|failed to|unable to) (?:find|open|read|load|access|stat|resolve|cd|connect)|FileNotFound|NoSuchFile/i;
const WRITING =
  /EROFS|Read-only file|cannot (?:create|touch)|mkdir|(?:write|append)_?(?:File|text|bytes)|open\(.*["'][wax]b?["']/i;
const GOES_TO_TOP = /show-toplevel|\bcd\s+["']?(?:\S*\/)?\.\./;
const MODULE_ENDINGS = ["", ".js", ".json", ".ts", ".cjs", ".mjs"];
const MOST_LINES = 200;

export function namedPaths(failure: Failure): NamedPath[] {
  const { lines, scripts, workspaces } = failure;
  const { root, top } = workspaces;
  const whole = failure.output.split("\n");
  const starts = GOES_TO_TOP.test(scripts) ? [root, top] : [root];
  const faults = [...lines.entries()].filter(([, line]) => isFault(line));
  const named = faults.slice(0, MOST_LINES).flatMap(([index, line]) => {
    // The frames around a fault show the call. Another fault nearby is about another path.
    const near = [line, ...lines.slice(Math.max(0, index - 3), index + 4).filter((each) => !isFault(each))];
    const paths = /Cannot find module '\./.test(line)
      ? requiredPaths(line, whole.slice(index + 1, index + 3), root)
      : namesIn(line).flatMap((name) => starts.map((start) => resolve(start, name)));
    const isWritten = near.some((each) => WRITING.test(each));
    return paths.map((path) => ({ path, isWritten, isRefused: REFUSED.test(line) }));
  });
  return [
    ...named,
    ...[...pythonPaths(failure), ...cmakePaths(failure)].map((path) => ({
      path,
      isWritten: false,
      isRefused: false,
    })),
  ];
}

function isFault(line: string): boolean {
  return REFUSED.test(line) || ABSENT.test(line);
}

/** A path may hold spaces, and so is tried in quotes, between colons and as a word. */
function namesIn(line: string): string[] {
  // A reporter may put quotes of another kind around the whole message.
  const quoted = [/(?<!\w)['`‘]([^'`’]+)['`’]/g, /"([^"]+)"/g].flatMap((quotes) => captured([line], quotes));
  const rest = line.replace(/(?<!\w)['"`‘][^'"`’]+['"`’]|(?:imported|required) from .*/g, ": ");
  const parts = rest
    .split(/: | \(/)
    .flatMap((part) => [part.trim(), /(?<=\s)\.{0,2}\/.*/.exec(part)?.[0] ?? ""]);
  // A bare word, such as "config" in a sentence, is no path.
  const words = [...parts, ...rest.split(/[\s:,()]+/)].filter((word) => /[./]\w/.test(word));
  return [...new Set([...quoted, ...words])].filter((name) => !name.includes("\0"));
}

/** Node gives the name as it was written, and then the file that wrote it. */
function requiredPaths(line: string, next: readonly string[], root: string): string[] {
  const [name = ""] = captured([line], /module '([^']+)'/g);
  const [from = "any"] = captured([line, ...next], /(?:from '|^[#\s]*- )([^']+)/g);
  return MODULE_ENDINGS.map((ending) => resolve(root, dirname(from), name + ending));
}

/** Where a module that Python missed would be: in the project, or in what is installed as editable. */
function pythonPaths({ lines, env, command, workspaces: { root, top } }: Failure): string[] {
  const modules = captured(lines, /No module named '([\w.]+)'/g).map((name) => name.replaceAll(".", sep));
  if (modules.length === 0) return [];
  const installed = editableInstalls(env, command, [root, top]).flatMap(({ folder }) => [
    folder,
    dirname(folder),
  ]);
  return [root, join(root, "src"), ...installed].flatMap((folder) =>
    modules.flatMap((name) => [join(folder, `${name}.py`), join(folder, name)]),
  );
}

/** Where the user's own build found each package that CMake now misses. */
function cmakePaths({ output, workspaces }: Failure): string[] {
  if (!/^CMake Error .*\(find_package\)/m.test(output)) return [];
  return workspaces.project.support
    .flatMap(({ path }) => [...smallText(join(path, "CMakeCache.txt")).matchAll(/^(.+)_DIR:PATH=(\/.*)/gm)])
    .filter(([, name]) => output.includes(`"${name}"`))
    .map(([, , folder = ""]) => folder.replace(/(?<=.)\/(?:lib(?:64)?|share)\/.*/, ""));
}
