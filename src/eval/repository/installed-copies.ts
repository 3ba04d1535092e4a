// A project is often installed among its own dependencies, and a later release of it holds the fix.
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { basename, delimiter, dirname, join } from "node:path";
import type { Stage } from "../../domain/spec.ts";
import { realPathOf } from "../../sandbox/links.ts";
import { toolHomes } from "../../sandbox/tool-homes.ts";
import type { Environment } from "../../system/environment.ts";
import { isInside } from "../../system/inside.ts";
import { editableInstalls, inside, sitePackages } from "../../workspace/editable-installs.ts";
import { cachedReleases } from "./cached-releases.ts";

const ANY = /./;

/** The copies of the project in `root` that are in this machine's environments and caches. Those in a workspace are left out as it is made. */
export function installedCopies(
  root: string,
  { folder, packages }: Omit<NonNullable<Stage["past"]>, "commit">,
  env: Environment,
  check: string,
): string[] {
  const home = env.HOME ?? homedir();
  const withHomes = { ...env, HOME: home, ...toolHomes(env, home, false).variables };
  const cached = cachedReleases(folder, withHomes, packages.npm).map(realPathOf);
  return [...ofPython(root, packages.python, withHomes, check), ...cached];
}

function ofPython(root: string, names: readonly string[], env: Environment, check: string): string[] {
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
