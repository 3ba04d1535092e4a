// The packages that a project makes, and how to know a copy of one among its dependencies.
import { existsSync, readdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { z } from "zod";
import type { OwnPackages } from "../domain/spec.ts";
import { smallText } from "../system/small-text.ts";
import { parseJsonAs } from "../text/json.ts";
import { inside } from "./editable-installs.ts";

export const release = z.object({ name: z.string().min(1), version: z.string().catch("0") });

export type Release = z.infer<typeof release>;

const DEEPEST_MEMBER = 4;
/** A package in one of these may bear a real dependency's name. */
const NO_MEMBERS = /^(?:\..*|node_modules|vendor|tests?|__tests__|(?:__)?fixtures(?:__)?|examples?)$/;
const PYTHON_MANIFESTS = ["pyproject.toml", "setup.py", "setup.cfg"];

/** Those of the project whose files are in `top`, and of a monorepo's members. */
export function ownPackages(top: string): OwnPackages {
  const folders = foldersIn(top, DEEPEST_MEMBER);
  const python = folders
    .filter((folder) => folder === top || PYTHON_MANIFESTS.some((name) => existsSync(join(folder, name))))
    .flatMap((folder) => [".", "src", "lib"].flatMap((name) => inside(join(folder, name), /./)))
    .filter((path) => path.endsWith(".py") || isPythonPackage(path))
    .map((path) => basename(path));
  return { python, npm: folders.flatMap((folder) => npmPackageIn(folder) ?? []) };
}

/** Whether this entry of a folder of dependencies may hold later code of the project. A link is judged where it leads. */
export function isInstalledCopy({ python, npm }: OwnPackages, path: string, isFolder: boolean): boolean {
  const [name, parent] = [basename(path), dirname(path)];
  if (!isFolder) {
    const isCompiled = basename(parent) === "__pycache__";
    const module = isCompiled ? name.replace(/\..*/, ".py") : name;
    return python.includes(module) && /(?:site|dist)-packages$/.test(isCompiled ? dirname(parent) : parent);
  }
  if (python.includes(name) && isPythonPackage(path))
    return !isPythonPackage(parent) || parent.endsWith(join("pip", "_vendor"));
  const modules = basename(parent).startsWith("@") ? dirname(parent) : parent;
  // Its folder may bear an alias.
  const found = npm.length > 0 && basename(modules) === "node_modules" ? npmPackageIn(path) : undefined;
  return npm.some((own) => own.name === found?.name && mayHoldFix(found.version, own));
}

function npmPackageIn(folder: string): Release | undefined {
  return parseJsonAs(release, smallText(join(folder, "package.json")));
}

/** Only an older release is safe, and the project's tools may need it. Many projects carry their next release's number. */
export function mayHoldFix(version: string, own: Release): boolean {
  const numbers = (text: string): string => /\d+(?:\.\d+)*/.exec(text)?.[0] ?? "0";
  return numbers(version).localeCompare(numbers(own.version), "en", { numeric: true }) >= 0;
}

function isPythonPackage(folder: string): boolean {
  return existsSync(join(folder, "__init__.py"));
}

function foldersIn(folder: string, depth: number): string[] {
  const entries = depth > 0 ? readdirSync(folder, { withFileTypes: true }) : [];
  const children = entries.filter((entry) => entry.isDirectory() && !NO_MEMBERS.test(entry.name));
  return [folder, ...children.flatMap(({ name }) => foldersIn(join(folder, name), depth - 1))];
}
