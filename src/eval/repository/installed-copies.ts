// A project is often installed among its own dependencies, and a later release of it holds the fix.
import { existsSync, lstatSync } from "node:fs";
import { homedir } from "node:os";
import { basename, delimiter, dirname, join } from "node:path";
import { realPathOf } from "../../sandbox/links.ts";
import { toolHomes } from "../../sandbox/tool-homes.ts";
import type { Environment } from "../../system/environment.ts";
import { isInside } from "../../system/inside.ts";
import { editableInstalls, inside, sitePackages } from "../../workspace/editable-installs.ts";
import { cachedReleases, mayHoldFix, npmPackageIn } from "./cached-releases.ts";

const ANY = /./;

/** The installed copies of the project in `root`, whose files at the task's commit are in `past`. */
export function installedCopies(root: string, past: string, env: Environment, check: string): string[] {
  const home = env.HOME ?? homedir();
  const withHomes = { ...env, HOME: home, ...toolHomes(env, home, false).variables };
  const cached = cachedReleases(past, withHomes).map(realPathOf);
  return [...ofPython(root, past, withHomes, check), ...ofNode(root, past), ...cached];
}

function ofPython(root: string, past: string, env: Environment, check: string): string[] {
  const names = [".", "src", "lib"]
    .flatMap((folder) => inside(join(past, folder), ANY))
    .filter((path) => path.endsWith(".py") || existsSync(join(path, "__init__.py")))
    .map((path) => basename(path));
  if (names.length === 0) return [];
  const { PYENV_ROOT, UV_PYTHON_INSTALL_DIR, POETRY_VIRTUALENVS_PATH, WORKON_HOME, PYTHONUSERBASE } = env;
  const managed = [
    PYENV_ROOT && join(PYENV_ROOT, "versions"),
    UV_PYTHON_INSTALL_DIR,
    POETRY_VIRTUALENVS_PATH,
    WORKON_HOME,
  ].flatMap((folder) => (folder ? inside(folder, ANY) : []));
  const bins = [...managed, PYTHONUSERBASE ?? "/usr", "/usr", "/usr/local"].map((prefix) =>
    join(prefix, "bin"),
  );
  const everywhere = { ...env, PATH: [env.PATH, ...bins].join(delimiter) };
  const copies = sitePackages(everywhere, [check], [root]).flatMap(({ site }) => [
    ...names.flatMap((name) => [join(site, name), join(site, "pip", "_vendor", name)]),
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

function ofNode(root: string, past: string): string[] {
  const own = npmPackageIn(past);
  if (!own) return [];
  const modules = join(root, "node_modules");
  const packages = inside(modules, ANY).flatMap((path) =>
    /^(?:@|\.pnpm$)/.test(basename(path)) ? inside(path, ANY) : path,
  );
  return [root, ...packages]
    .map((folder) => join(folder, "node_modules", own.name))
    .filter((path) => existsSync(path) && lstatSync(path).isDirectory())
    .filter((path) => mayHoldFix(npmPackageIn(path)?.version ?? own.version, own));
}
