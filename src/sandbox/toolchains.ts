import {
  closeSync,
  existsSync,
  openSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  readSync,
  statSync,
} from "node:fs";
import { basename, dirname, isAbsolute, join, resolve } from "node:path";
import { bestEffort } from "../system/best-effort.ts";
import { hasSecretName } from "../system/secret-names.ts";
import { fileHoldsCredential } from "./credentials.ts";
import { holds, realPathOf } from "./links.ts";
import type { Access } from "./sandbox.ts";
import { PROGRAM_FOLDERS } from "./system-folders.ts";

/** Each names a folder that has a `bin`. */
export const PREFIX_VARIABLES: readonly string[] = [
  "VIRTUAL_ENV",
  "CONDA_PREFIX",
  "JAVA_HOME",
  "GOROOT",
  "MAVEN_HOME",
  "M2_HOME",
  "GRADLE_HOME",
];

/** A prefix may be a project's folder too, so only these parts of it count. */
const PARTS = ["lib", "lib64", "libexec", "include", "share", "pyvenv.cfg", "conda-meta", "ssl", "nltk_data"];
/** A folder with one of these is a JDK, Go, Maven or Gradle, and nothing else. */
const WHOLE_TOOLCHAIN = ["lib/jvm.cfg", "jre/lib", "pkg/tool", "bin/m2.conf", "lib/plugins"];
const VENV_NAMES = [".venv", "venv", "env"];

export interface Toolchains {
  readonly paths: Set<string>;
  /** Files among them that must stay hidden. */
  readonly secrets: Set<string>;
}

/** What the PATH, the usual variables and the trusted commands lead to. It runs none of it. */
export function findToolchains(access: Access, home: string): Toolchains {
  const { env, cwd, originals, trustedCommands } = access;
  const finder = new Finder(home);
  const starts = [cwd, ...originals];
  for (const folder of (env.PATH ?? "").split(":")) finder.programFolder(folder);
  for (const prefix of PREFIX_VARIABLES.map((name) => env[name])) {
    if (prefix) finder.programFolder(join(prefix, "bin"));
  }
  for (const prefix of env.CMAKE_PREFIX_PATH?.split(":") ?? []) {
    if (isAbsolute(prefix) && !isSystem(prefix)) finder.prefix(prefix);
  }
  for (const start of originals) {
    for (const name of VENV_NAMES) finder.interpreterOf(join(start, name));
  }
  finder.program(process.execPath);
  for (const word of trustedCommands.flat().flatMap(wordsOf)) {
    const path = word.replace(/^(?:~|\$HOME|\$\{HOME\})(?=\/)/, () => home);
    for (const start of starts) finder.script(resolve(start, path));
  }
  return finder;
}

/** An argument may be a path, or a line for a shell. */
export function wordsOf(argument: string): string[] {
  const words = argument.match(/(?:"[^"]*"|'[^']*'|\\.|[^\s;&|()<>="'\\])+/g) ?? [];
  const unquoted = words.map((word) => word.replace(/\\(.)|["']/g, "$1"));
  return [argument, ...unquoted].filter((word) => word.includes("/"));
}

class Finder implements Toolchains {
  readonly paths = new Set<string>();
  readonly secrets = new Set<string>();
  readonly #seen = new Set<string>();
  readonly #home: string;

  constructor(home: string) {
    this.#home = realPathOf(home);
  }

  programFolder(folder: string): void {
    if (!isAbsolute(folder) || !this.#isNew(folder)) return;
    const real = realPathOf(folder);
    if (holds(real, this.#home)) return;
    this.paths.add(folder);
    if (real !== folder) return this.programFolder(real);
    for (const entry of bestEffort(() => readdirSync(folder, { withFileTypes: true })) ?? []) {
      const path = join(folder, entry.name);
      if (entry.isSymbolicLink()) this.#follow(path);
      else if (!isSystem(path) && hasSecretName(path)) this.secrets.add(path);
    }
    if (isBin(folder) && !isSystem(folder)) this.prefix(dirname(folder));
  }

  program(path: string): void {
    if (!this.#isNew(path)) return;
    if (!isSystem(path)) {
      // A link in a project can lead anywhere, so only a program counts.
      if (!isProgram(path) || hasSecretName(realPathOf(path))) return;
      // A package's program needs the packages beside it.
      this.paths.add(/^.*?\/node_modules(?=\/)/.exec(path)?.[0] ?? path);
      if (isBin(dirname(path))) this.programFolder(dirname(path));
    }
    this.#follow(path);
  }

  /** A program, and the interpreter that its first line names. */
  script(path: string): void {
    if (!isFile(path) || hasSecretName(path)) return;
    this.program(path);
    // A script for an interpreter, or a venv's `activate`, need not be executable.
    if (realPathOf(path) === path) {
      this.paths.add(path);
      if (isBin(dirname(path))) this.programFolder(dirname(path));
    }
    const interpreter = /^#!\s*(\/\S+)/.exec(bestEffort(() => startOf(path)) ?? "")?.[1];
    if (interpreter) this.program(interpreter);
  }

  interpreterOf(venv: string): void {
    const settings = bestEffort(() => readFileSync(join(venv, "pyvenv.cfg"), "utf8")) ?? "";
    const folder = /^home\s*=\s*(.*\S)/m.exec(settings)?.[1];
    // A project could name any folder here.
    if (folder && isBin(folder) && ["python3", "python"].some((name) => isFile(join(folder, name)))) {
      this.programFolder(folder);
    }
  }

  prefix(prefix: string): void {
    const has = (name: string): boolean => existsSync(join(prefix, name));
    // The `share` of ~/.local holds keyrings, and the `lib` of a repository is somebody's source code.
    if (holds(prefix, this.#home) || basename(prefix) === ".local") return;
    if (has(".git") && !has("pyvenv.cfg")) return;
    const parts = WHOLE_TOOLCHAIN.some(has) ? ["."] : PARTS.filter(has);
    for (const part of parts) this.paths.add(join(prefix, part));
    const settings = join(prefix, "conf/settings.xml");
    if (fileHoldsCredential(settings)) this.secrets.add(settings);
    this.interpreterOf(prefix);
  }

  #follow(path: string): void {
    const target = bestEffort(() => readlinkSync(path));
    if (target !== undefined) this.program(resolve(realPathOf(dirname(path)), target));
  }

  #isNew(path: string): boolean {
    return this.#seen.size < this.#seen.add(path).size;
  }
}

function isSystem(path: string): boolean {
  return holds("/etc", path) || PROGRAM_FOLDERS.some((folder) => holds(folder, path));
}

function isBin(folder: string): boolean {
  return /\/(?:s|conda)?bin$/.test(folder);
}

function isProgram(path: string): boolean {
  return isFile(path) && (statSync(path).mode & 0o111) !== 0;
}

function isFile(path: string): boolean {
  return bestEffort(() => statSync(path, { throwIfNoEntry: false })?.isFile()) ?? false;
}

function startOf(path: string): string {
  const file = openSync(path, "r");
  try {
    const bytes = Buffer.alloc(256);
    return bytes.toString("utf8", 0, readSync(file, bytes));
  } finally {
    closeSync(file);
  }
}
