// A project is often installed among its own dependencies, and a later release of it holds the fix.
import { existsSync, lstatSync } from "node:fs";
import { homedir } from "node:os";
import { basename, delimiter, dirname, join } from "node:path";
import { z } from "zod";
import { realPathOf } from "../../sandbox/links.ts";
import type { Environment } from "../../system/environment.ts";
import { isInside } from "../../system/inside.ts";
import { smallText } from "../../system/small-text.ts";
import { parseJsonAs } from "../../text/json.ts";
import { editableInstalls, inside, sitePackages } from "../../workspace/editable-installs.ts";

const ANY = /./;
const manifest = z.object({ name: z.string(), version: z.string().default("0") });

/** The installed copies of the project in `root`, whose files at the task's commit are in `past`. */
export function installedCopies(root: string, past: string, env: Environment, check: string): string[] {
  return [...ofPython(root, past, env, check), ...ofNode(root, past)];
}

function ofPython(root: string, past: string, env: Environment, check: string): string[] {
  const names = [".", "src", "lib"]
    .flatMap((folder) => inside(join(past, folder), ANY))
    .filter((path) => path.endsWith(".py") || existsSync(join(path, "__init__.py")))
    .map((path) => basename(path));
  if (names.length === 0) return [];
  const pyenv = inside(join(env.PYENV_ROOT ?? join(env.HOME ?? homedir(), ".pyenv"), "versions"), ANY);
  const bins = [...pyenv, "/usr", "/usr/local"].map((prefix) => join(prefix, "bin"));
  const everywhere = { ...env, PATH: [env.PATH, ...bins].join(delimiter) };
  const copies = sitePackages(everywhere, [check], [root]).flatMap(({ site }) => [
    ...names.map((name) => join(site, name)),
    ...inside(join(site, "__pycache__"), ANY).filter((path) =>
      names.includes(basename(path).replace(/\..*/, ".py")),
    ),
  ]);
  // An editable install of the project itself leads to the copy. One of another checkout does not.
  const checkouts = editableInstalls(everywhere, [check], [root])
    .map(({ folder }) => realPathOf(folder))
    .filter((folder) => !isInside(root, folder) && !isInside(folder, root))
    .flatMap((folder) => (names.includes(basename(folder)) ? [dirname(folder)] : [folder]))
    .filter((folder) => names.some((name) => existsSync(join(folder, name, "__init__.py"))))
    .map((folder) => (/^(?:src|lib)$/.test(basename(folder)) ? dirname(folder) : folder));
  // A link to an environment is shown at its own path, and the environment at the real one.
  return [...copies.filter(existsSync).flatMap((path) => [path, realPathOf(path)]), ...checkouts];
}

/** An older release stays, since the project's tools may need it. */
function ofNode(root: string, past: string): string[] {
  const read = (folder: string): z.infer<typeof manifest> | undefined =>
    parseJsonAs(manifest, smallText(join(folder, "package.json")));
  const own = read(past);
  if (!own) return [];
  const modules = join(root, "node_modules");
  const packages = inside(modules, ANY).flatMap((path) =>
    /^(?:@|\.pnpm$)/.test(basename(path)) ? inside(path, ANY) : path,
  );
  const isLater = (version = ""): boolean => version.localeCompare(own.version, "en", { numeric: true }) > 0;
  return [root, ...packages]
    .map((folder) => join(folder, "node_modules", own.name))
    .filter((path) => existsSync(path) && lstatSync(path).isDirectory() && isLater(read(path)?.version));
}
