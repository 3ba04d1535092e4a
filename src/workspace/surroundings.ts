// What a project needs from outside its folder: hoisted dependencies, the packages that they link to, and manifests.
import { existsSync, readdirSync, readlinkSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join, relative, resolve } from "node:path";
import { hasGeneratedName } from "../files/generated.ts";
import { ProjectFiles } from "../files/project-files.ts";
import { bestEffort } from "../system/best-effort.ts";
import { isInside } from "../system/inside.ts";
import { isManifest } from "./kinds.ts";
import { type Support, type Survey, type SurveyRules, survey } from "./survey.ts";

export interface Checkout {
  /** The project's folder, and the top of its repository. */
  root: string;
  top: string;
  /** The top of the main checkout, when `top` is a linked worktree. */
  main?: string;
}

export interface Surroundings extends Omit<Survey, "sources"> {
  /** The folders that hold the project and all of this. None lies inside another. */
  regions: string[];
}

/** `own` is the project's own support, whose links may lead out of it. */
export async function surroundingsOf(
  checkout: Checkout,
  own: readonly Support[],
  rules: SurveyRules,
): Promise<Surroundings> {
  const { root, top, main } = checkout;
  const found: Surroundings = { support: [], hidden: [], regions: [] };
  const files = new ProjectFiles(top);
  for (const each of foldersAbove(root).flatMap((folder) => neededIn(folder, top))) {
    const { path, isWhole } = each;
    const isIgnored = !isWhole && !hasGeneratedName(path) && (await files.whyHidden(path)) !== undefined;
    if (isIgnored || rules.isExcluded(path))
      found.hidden.push({ path, why: isIgnored ? "ignored" : "excluded" });
    else found.support.push(each);
  }
  const present = [root, ...found.support.map(({ path }) => path)];
  const unread = [...own, ...found.support];
  for (const { path, source = path } of unread) {
    if (basename(path) !== "node_modules") continue;
    for (const linked of linksIn(source, path)) {
      if (present.some((folder) => isInside(folder, linked) || isInside(linked, folder))) continue;
      // A link into the main checkout means this worktree's own package.
      const twin =
        main && isInside(main, linked) && !isInside(top, linked) && join(top, relative(main, linked));
      const wanted = twin && existsSync(twin) ? twin : linked;
      if (!existsSync(isInside(top, wanted) && wanted !== linked ? wanted : join(wanted, "package.json")))
        continue;
      if (wanted !== linked) found.support.push({ path: linked, target: wanted });
      if (wanted !== linked) present.push(linked);
      if (present.some((folder) => isInside(folder, wanted))) continue;
      present.push(wanted);
      const { sources, support, hidden } = await survey(wanted, rules);
      found.support.push(...sources.map((file) => ({ path: file })), ...support);
      found.hidden.push(...hidden);
      unread.push(...support);
    }
  }
  // A link can be shown only inside a folder that is.
  const aliases = found.support.flatMap(({ path, target }) => (target ? dirname(path) : []));
  const folders = [...new Set([top, ...present, ...aliases])];
  found.regions = folders.filter(
    (folder) => !folders.some((other) => other !== folder && isInside(other, folder)),
  );
  return found;
}

function foldersAbove(folder: string): string[] {
  const parent = dirname(folder);
  return parent === folder || parent === homedir() || dirname(parent) === parent
    ? []
    : [parent, ...foldersAbove(parent)];
}

function neededIn(folder: string, top: string): Support[] {
  const isInRepository = isInside(top, folder);
  const dependencies = ["node_modules", ...(isInRepository ? [".venv", "venv"] : [])].flatMap((name) => {
    const source = bestEffort(() => realpathSync(join(folder, name)));
    return source ? { path: join(folder, name), source, isWhole: true } : [];
  });
  const files = isInRepository ? (bestEffort(() => readdirSync(folder, { withFileTypes: true })) ?? []) : [];
  const manifests = files.filter((file) => file.isFile() && isManifest(file.name));
  return [...dependencies, ...manifests.map(({ name }) => ({ path: join(folder, name) }))];
}

/** Where the packages that are links in `source` lead, once it is shown at `path`. */
function linksIn(source: string, path: string): string[] {
  return (bestEffort(() => readdirSync(source, { withFileTypes: true })) ?? []).flatMap((entry) => {
    const [from, to] = [join(source, entry.name), join(path, entry.name)];
    if (entry.isSymbolicLink()) return resolve(path, readlinkSync(from));
    return entry.isDirectory() && entry.name.startsWith("@") ? linksIn(from, to) : [];
  });
}
