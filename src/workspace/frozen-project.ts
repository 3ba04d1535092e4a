import { lstatSync, mkdirSync, readFileSync, readlinkSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import ignore from "ignore";
import type { WorkspaceSpec } from "../domain/spec.ts";
import { DEPENDENCY_FOLDERS } from "../files/generated.ts";
import { exclusionsOf } from "../files/patterns.ts";
import { ProjectFiles } from "../files/project-files.ts";
import type { Grants } from "../sandbox/sandbox.ts";
import { bestEffort } from "../system/best-effort.ts";
import { isInside, pathFrom } from "../system/inside.ts";
import { runProcess } from "../system/run-process.ts";
import { hasSecretName } from "../system/secret-names.ts";
import { smallText } from "../system/small-text.ts";
import { holdsPrivateKey } from "../files/private-key.ts";
import type { Secrets } from "../text/secrets.ts";
import { Copy } from "./copy.ts";
import { entriesIn } from "./git.ts";
import { CACHE_FOLDERS, OUTPUT_PATTERNS } from "./kinds.ts";
import { addEntry, type Entry, type Listing } from "./listing.ts";
import { repositoryFacts } from "./repository.ts";
import { concealedIn, surveyPast } from "./stage.ts";
import type { SnapshotStore, WorkTree } from "./store.ts";
import { surroundingsOf } from "./surroundings.ts";
import { type Hidden, type Support, survey } from "./survey.ts";

export interface FreezeOptions {
  spec: WorkspaceSpec;
  store: SnapshotStore;
  /** An empty folder, which lasts as long as the run does in this process. */
  scratch: string;
  grants: Grants;
  secrets: Secrets;
  isOurs: (path: string) => boolean;
  signal: AbortSignal;
}

/** The project as a run found it. Later edits of the user's reach no step. */
export interface FrozenProject {
  /** The sources, once. Steps that only read the unchanged project share this. */
  readonly copy: Copy;
  readonly tree: WorkTree;
  /** From the repository's top, with forward slashes. */
  readonly sources: ReadonlySet<string>;
  /** What a step's copy holds before it runs any command. */
  readonly listing: Listing;
  readonly support: readonly Support[];
  readonly hidden: readonly Hidden[];
  readonly regions: readonly string[];
  /** The top of the main checkout, if the project is in a linked worktree. */
  readonly main: string | undefined;
  readonly tag: string | undefined;
  /** As in .gitignore: what git shows as ignored in a copy. */
  readonly excludes: string;
  /** Takes a path from the top. */
  whyNotKept(path: string): Promise<string | undefined>;
  isLikeOutput(path: string): boolean;
  /** Tells what inside a folder of support is in no copy. Undefined if nothing is. */
  filterFor(support: Support): ((path: string, isFolder: boolean) => boolean) | undefined;
}

/** If the store already has a base, as after a resume, the sources are those. */
export async function freeze(options: FreezeOptions): Promise<FrozenProject> {
  const { spec, store, scratch, grants, secrets, isOurs, signal } = options;
  const { root, top } = spec;
  const past = spec.stage?.past;
  const { tracked, main, tag } = await repositoryFacts(root, top, past?.commit);
  const isExcluded = exclusionsOf(spec.exclude ?? [], root);
  const rules = { isExcluded, isTracked: (path: string) => tracked.has(path), isOurs, signal };
  const own = past ? await surveyPast(root, past.folder, rules) : await survey(root, rules);
  const around = await surroundingsOf({ root, top, main }, own.support, rules);
  // A link among the dependencies may lead to the sources of another checkout.
  const mayBeShown = ({ path, target, isWhole }: Support): boolean =>
    Boolean(target ?? isWhole) || !spec.stage?.concealed.some((each) => isInside(each, path));
  const support = [...own.support, ...around.support.filter(mayBeShown)];
  const hidden = [...own.hidden, ...around.hidden];

  const copy = new Copy(join(scratch, "base"));
  const tree = { folder: copy.at(top), index: join(scratch, "index") };
  const fromTop = (path: string): string => pathFrom(top, path);
  const { base } = store;
  const sources = new Set(base ? await store.pathsIn(base) : own.sources.map(fromTop));
  if (base) {
    mkdirSync(copy.at(root), { recursive: true });
    await store.checkOut(base, tree);
  } else await copy.reset(listingOf(spec, sources, past?.folder ?? top), signal);

  // A key that is committed is a fixture, which tests may need. Neither kind is ever read or edited.
  for (const path of base
    ? own.sources.filter((each) => !sources.has(fromTop(each)))
    : await privateKeysIn(copy.at(root), root)) {
    if (base && !holdsKey(path)) continue;
    sources.delete(fromTop(path));
    rmSync(copy.at(path), { force: true });
    if (tracked.has(path)) support.push({ path, source: past && join(past.folder, fromTop(path)) });
    else hidden.push({ path, why: "secret" });
  }
  const isGrantable = (path: string): boolean =>
    around.regions.some((region) => isInside(region, path)) &&
    !isInside(path, root) &&
    !sources.has(fromTop(path));
  const granted = [...grants.read, ...grants.write];
  const isGranted = ({ path }: Hidden): boolean => granted.some((grant) => isInside(grant, path));
  const isApart = (path: string): boolean =>
    !isInside(root, path) || hidden.some((each) => isInside(each.path, path));
  const allowed = new Set([
    ...hidden.filter(isGranted).map(({ path }) => path),
    ...granted.filter(isGrantable).filter(isApart),
  ]);
  support.push(...[...allowed].map((path) => ({ path, isWhole: true })));
  // A build may have copied them into its output, where a command could print them.
  for (const path of [
    ...hidden.filter(({ why }) => why === "secret").map((each) => each.path),
    ...granted.filter(hasSecretName),
  ])
    secrets.learnSecretFile(smallText(path));

  const listing = listingOf(spec, sources, tree.folder);
  for (const { path } of support) addEntry(listing, path, { kind: "kept" });
  const reserved = [...support, ...hidden].map(({ path }) => path);
  const names = [...CACHE_FOLDERS, ...DEPENDENCY_FOLDERS];
  const anchored = support
    .filter(({ path }) => isInside(top, path))
    .map(({ path }) => `/${fromTop(path).replace(/[\\*?[\] \n]/g, "\\$&")}`);
  const files = new ProjectFiles(past?.folder ?? root);
  return {
    copy,
    tree,
    sources,
    listing,
    support,
    hidden: hidden.filter((each) => !isGranted(each)),
    regions: around.regions,
    main,
    tag,
    excludes: [...names, ...anchored].join("\n"),
    isLikeOutput: outputMatcher(sources, fromTop(root)),
    filterFor({ path: folder, isWhole }) {
      // A glob such as *.json is not meant for a library's files, unless it names the library's folder.
      const globs = (spec.exclude ?? []).filter(
        ({ glob }) => !isWhole || glob.includes(`${basename(folder)}/`),
      );
      const isConcealed = concealedIn({ path: folder, isWhole }, spec.stage);
      if (isWhole && globs.length === 0) return isConcealed;
      const isLeftOut = exclusionsOf(globs, root);
      const isTest = support.some((each) => each.path === folder && each.isForChecksOnly);
      return (path, isFolder) =>
        isConcealed?.(path, isFolder) ||
        (((!isWhole && !isFolder && hasSecretName(path)) || (!isTest && isLeftOut(path))) &&
          !granted.some((grant) => isInside(grant, path)));
    },
    async whyNotKept(name) {
      if (sources.has(name)) return undefined;
      const path = join(top, name);
      if (!isInside(root, path)) return "it is outside the project";
      if (isExcluded(path)) return "the user has excluded it";
      const isReserved =
        name.split("/").some((part) => names.includes(part)) || reserved.some((each) => isInside(each, path));
      return (
        (await files.whyHidden(past ? join(past.folder, name) : path)) ??
        (isReserved ? "it is a dependency, build output or a hidden file" : undefined)
      );
    },
  };
}

/** `sources`, as they are in the folder `from`, at their places in the project. */
function listingOf({ root, top }: WorkspaceSpec, sources: Iterable<string>, from: string): Listing {
  const listing: Listing = new Map();
  addEntry(listing, root, { kind: "folder", listing: new Map() });
  for (const name of sources) {
    const source = join(from, name);
    const isLink = lstatSync(source, { throwIfNoEntry: false })?.isSymbolicLink();
    const entry: Entry = isLink ? { kind: "link", target: readlinkSync(source) } : { kind: "file", source };
    addEntry(listing, join(top, name), entry);
  }
  return listing;
}

/** The paths in the project, `root`, of the files in its copy that hold a private key. */
async function privateKeysIn(copy: string, root: string): Promise<string[]> {
  const { rgPath } = await import("@vscode/ripgrep");
  const flags = [
    "--no-config",
    "-uu",
    "--files-with-matches",
    "--null",
    "--regexp=PRIVATE KEY|PuTTY-User-Key",
  ];
  const { stdout } = await runProcess({ command: [rgPath, ...flags, "."], cwd: copy, env: {} });
  return entriesIn(stdout).flatMap((name) => (holdsKey(join(copy, name)) ? join(root, name) : []));
}

function holdsKey(path: string): boolean {
  return holdsPrivateKey(bestEffort(() => readFileSync(path, "utf8")) ?? "");
}

/** Takes paths from the top, of which the project's folder is `prefix`. */
function outputMatcher(sources: ReadonlySet<string>, prefix: string): (path: string) => boolean {
  const inProject = (path: string): string => (prefix ? path.slice(prefix.length + 1) : path);
  let matcher: ReturnType<typeof ignore> | undefined;
  const unused = (): string[] => {
    const all = ignore().add(OUTPUT_PATTERNS);
    const alike = [...sources].map(inProject).filter((path) => all.ignores(path));
    return OUTPUT_PATTERNS.filter((pattern) => ignore().add(pattern).filter(alike).length === alike.length);
  };
  return (path) => (matcher ??= ignore().add(unused())).ignores(inProject(path));
}
