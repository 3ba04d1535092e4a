// Commands may read the user's package caches, which other projects fill with later releases of this one.
import { basename, join } from "node:path";
import { parseXml, XmlElement } from "@rgrove/parse-xml";
import { getStaticTOMLValue, parseTOML } from "toml-eslint-parser";
import { z } from "zod";
import { bestEffort } from "../../system/best-effort.ts";
import type { Environment } from "../../system/environment.ts";
import { smallText } from "../../system/small-text.ts";
import { inside } from "../../workspace/editable-installs.ts";
import { mayHoldFix, type Release, release } from "../../workspace/own-packages.ts";

const ANY = /./;

/** The cached releases of the project whose files are in `past`. `homes` has each tool's folder by its variable. */
export function cachedReleases(past: string, homes: Environment, npm: readonly Release[]): string[] {
  // A workspace keeps its members at most two folders down.
  const children = inside(past, /^[^.]/);
  const folders = [past, ...children, ...children.flatMap((folder) => inside(folder, /^[^.]/))];
  const read = (name: string): string[] => folders.flatMap((folder) => smallText(join(folder, name)) || []);
  const { GOMODCACHE, CARGO_HOME, MAVEN_USER_HOME } = homes;
  const [own, pinned] = [smallText(join(past, "go.mod")), smallText(join(past, "go.sum"))];
  return [
    ...(GOMODCACHE ? ofGo(GOMODCACHE, own, pinned) : []),
    ...(CARGO_HOME ? read("Cargo.toml").flatMap((text) => ofCargo(CARGO_HOME, text)) : []),
    ...(MAVEN_USER_HOME ? read("pom.xml").flatMap((text) => ofMaven(MAVEN_USER_HOME, text)) : []),
    ...npm.flatMap((each) => ofNpm(homes, each)),
  ];
}

/** A module states no version, so only those that it depends on stay. */
function ofGo(cache: string, goMod: string, goSum: string): string[] {
  const module = /^module\s+"?([^\s"]+)/m.exec(goMod)?.[1];
  if (!module) return [];
  const escaped = (text: string): string => text.replace(/[A-Z]/g, (letter) => `!${letter.toLowerCase()}`);
  const stem = escaped(module).replace(/\/v\d+$/, "");
  const downloads = join(cache, "cache", "download");
  const needed = [...escaped(goSum).matchAll(/^(\S+) ([^\s/]+) /gm)].flatMap(([, path = "", version]) => [
    join(cache, `${path}@${version}`),
    join(downloads, path, "@v", `${version}.zip`),
  ]);
  // Other major versions, and the modules in the project's folders, lie below it.
  const below = (folder: string): string[] =>
    inside(folder, ANY).flatMap((path) =>
      basename(path) === "@v" ? inside(path, /\.zip$/) : basename(path).includes("@") ? path : below(path),
    );
  const copies = [
    ...startingWith(join(cache, stem, ".."), `${basename(stem)}@`),
    ...[cache, downloads].flatMap((folder) => below(join(folder, stem))),
  ];
  return [...copies.filter((path) => !needed.includes(path)), ...inside(join(cache, "cache"), /^vcs$/)];
}

function ofCargo(home: string, manifest: string): string[] {
  const parsed = bestEffort(() => getStaticTOMLValue(parseTOML(manifest)));
  const own = z.object({ package: release }).safeParse(parsed).data?.package;
  if (!own) return [];
  const registries = ["src", "cache"].flatMap((part) => inside(join(home, "registry", part), ANY));
  const clones = ["db", "checkouts"]
    .flatMap((part) => inside(join(home, "git", part), ANY))
    .filter((path) => basename(path).replace(/-[0-9a-f]{16}$/, "") === own.name);
  return [...registries.flatMap((folder) => releasesIn(folder, `${own.name}-`, own)), ...clones];
}

function ofMaven(home: string, pom: string): string[] {
  const child = (element: XmlElement | null | undefined, name: string): XmlElement | undefined =>
    element?.children.find((each): each is XmlElement => each instanceof XmlElement && each.name === name);
  const project = bestEffort(() => parseXml(pom, { ignoreUndefinedEntities: true }).root);
  const [group, name, version = "0"] = ["groupId", "artifactId", "version"].map((part) =>
    (child(project, part) ?? child(child(project, "parent"), part))?.text.trim(),
  );
  if (!group || !name) return [];
  return releasesIn(join(home, "repository", ...group.split("."), name), "", { name, version });
}

/** Pnpm's store keeps files by their hashes. What is installed needs none of them, being linked or copied. */
function ofNpm({ PNPM_HOME, YARN_GLOBAL_FOLDER, BUN_INSTALL, HOME }: Environment, own: Release): string[] {
  const stores = [PNPM_HOME && join(PNPM_HOME, "store"), HOME && join(HOME, ".pnpm-store")];
  const [yarn, bun] = [`${own.name.replace("/", "-")}-npm-`, `${basename(own.name)}@`];
  return [
    ...stores
      .flatMap((store) => (store ? inside(store, ANY) : []))
      .flatMap((each) => inside(each, /^files$/)),
    ...(YARN_GLOBAL_FOLDER ? releasesIn(join(YARN_GLOBAL_FOLDER, "cache"), yarn, own) : []),
    ...(BUN_INSTALL ? releasesIn(join(BUN_INSTALL, "install", "cache", own.name, ".."), bun, own) : []),
  ];
}

/** The entries that are named by `start` and a version which may hold the fix. */
function releasesIn(folder: string, start: string, own: Release): string[] {
  return startingWith(folder, start).filter((path) => {
    const version = basename(path).slice(start.length);
    return /^\d+(?:\.|$)/.test(version) && mayHoldFix(version, own);
  });
}

function startingWith(folder: string, start: string): string[] {
  return inside(folder, ANY).filter((path) => basename(path).startsWith(start));
}
