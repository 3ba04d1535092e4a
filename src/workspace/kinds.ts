// Which of the things that git ignores a project needs in order to run, and which are only left over from running it.
import { closeSync, existsSync, openSync, readSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { DEPENDENCY_FOLDERS, hasGeneratedName, hasGeneratedText } from "../files/generated.ts";
import { bestEffort } from "../system/best-effort.ts";

export const CACHE_FOLDERS = [
  "__pycache__",
  ".pytest_cache",
  ".mypy_cache",
  ".ruff_cache",
  ".hypothesis",
  ".nyc_output",
];

/** As in .gitignore. What a command leaves under such a name is no part of a patch, unless the project keeps sources so. */
export const OUTPUT_PATTERNS = [
  [
    "/build/",
    "/dist/",
    "/target/",
    "/coverage/",
    "htmlcov/",
    "test-results/",
    ".cache/",
    ".gradle/",
    "*.egg-info/",
    "venv/",
  ],
  ["*.pyc", "*.o", "*.class", "*.log", "*.orig", "*.rej", "*.tsbuildinfo", "*.profraw"],
  [".coverage", ".coverage.*", "coverage.xml", "coverage.out", "junit.xml", "nohup.out"],
].flat();

const VENDOR_FOLDER = /^(vendor|Pods|deps|\.yarn|\.bundle|\.pnpm-store|jspm_packages|__pypackages__)$/;
const BUILD_FOLDER =
  /^(_?build([-_.].*)?|dist([-_].*)?|out|target|lib|esm?|cjs|bin|obj|types|gen|_*generated_*|cmake-build-.*|.*\.(egg|dist)-info|\.(next|nuxt|svelte-kit|astro|gradle|build|dart_tool))$/i;
const BUILD_MARKS = ["CMakeCache.txt", "CACHEDIR.TAG", "build.ninja"];
const BUILT_FILE =
  /\.(so(\.\d+)*|dylib|dll|pyd|node|wasm|[oa]|class|jar|mo|d\.[cm]?ts)$|^_?_version_*\.py$|[._-](gen|generated)\.\w+$/;
const COMPILED_FROM: [built: RegExp, sources: string[]][] = [
  [/\.[cm]?js$/, [".ts", ".tsx", ".mts", ".cts"]],
  [/\.(c|cpp)$/, [".pyx", ".y", ".l"]],
  [/\.css$/, [".scss", ".less"]],
  [/$/, [".in"]],
];
/** Files above a project that its tools look for. */
const MANIFEST =
  /^(package\.json|pnpm-workspace\.yaml|[jt]sconfig.*\.json|.*\.config\.[cm]?[jt]s|\.babelrc|pyproject\.toml|setup\.cfg|(pytest|tox)\.ini|conftest\.py|go\.(mod|work)|Cargo\.toml|rust-toolchain(\.toml)?|pom\.xml|\.(gitignore|editorconfig|nvmrc|tool-versions|(node|python)-version))$/;

export function isDependencyFolder(path: string, isIgnored: boolean): boolean {
  const name = basename(path);
  return (
    DEPENDENCY_FOLDERS.includes(name) ||
    existsSync(join(path, "pyvenv.cfg")) ||
    (isIgnored && VENDOR_FOLDER.test(name))
  );
}

export function isBuildFolder(path: string, isIgnored: boolean): boolean {
  if (isIgnored && BUILD_FOLDER.test(basename(path))) return true;
  const isMavens = basename(path) === "target" && existsSync(join(dirname(path), "pom.xml"));
  // A build in the source's own folder has the same marks.
  const isMarked =
    BUILD_MARKS.some((mark) => existsSync(join(path, mark))) && !existsSync(join(path, "CMakeLists.txt"));
  return isMavens || isMarked;
}

export function isGeneratedFile(path: string): boolean {
  if (BUILT_FILE.test(basename(path)) || hasGeneratedName(path)) return true;
  const hasSource = COMPILED_FROM.some(
    ([built, sources]) =>
      built.test(path) && sources.some((source) => existsSync(path.replace(built, source))),
  );
  return hasSource || isProgram(path) || hasGeneratedText(path, headOf(path, 500).toString());
}

/** Where JavaScript's tools and tox keep what they have made of the project's own files. */
export function isToolCache(path: string): boolean {
  if (/[\\/]\.tox[\\/](?:dist|\.pkg[^\\/]*|\.package|\.tmp|(?:[^\\/]+[\\/])?(?:log|tmp))$/.test(path))
    return true;
  return (
    basename(dirname(path)) === "node_modules" && /^\.(?:cache|tmp|vite.*|.*-cache)$/.test(basename(path))
  );
}

export function isManifest(path: string): boolean {
  return MANIFEST.test(basename(path)) || hasGeneratedName(path);
}

/** Machine code, for Linux or macOS. */
export function isProgram(path: string): boolean {
  return ["7f454c46", "cffaedfe"].includes(headOf(path, 4).toString("hex"));
}

function headOf(path: string, length: number): Buffer {
  const head = Buffer.alloc(length);
  const file = bestEffort(() => openSync(path, "r"));
  if (file === undefined) return head.subarray(0, 0);
  const read = bestEffort(() => readSync(file, head));
  closeSync(file);
  return head.subarray(0, read ?? 0);
}
