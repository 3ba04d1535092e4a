// An editable install names the user's folder, from an environment that may be anywhere: a venv, conda's, Poetry's or the
// system's. Every Python runs a `sitecustomize` on its PYTHONPATH, so this one needs to find none of them.
import type { Move } from "./relocate.ts";

/** The text of a sitecustomize.py that makes editable installs import from the copy. The longest folder counts. */
export function siteCustomization(move: Move): string {
  const pairs = [...move].sort(([a], [b]) => b.length - a.length);
  return `import os, sys


def redirect(pairs):
    def moved(path):
        if "site-packages" in path or any((path + os.sep).startswith(new + os.sep) for _, new in pairs):
            return path
        real = os.path.realpath(path) + os.sep
        for old, new in pairs:
            twin = new + real[len(old) : -1]
            if real.startswith(old + os.sep) and (os.path.exists(twin) or os.path.exists(twin + ".py")):
                return twin
        return path

    sys.path[:] = [moved(path) if os.path.isabs(path) else path for path in sys.path]
    # Python has dropped the folders that the sandbox does not show.
    for site in [path for path in sys.path if path.endswith("-packages")]:
        try:
            for name in sorted(name for name in os.listdir(site) if name.endswith(".pth")):
                with open(os.path.join(site, name), "rb") as file:
                    for line in map(os.fsdecode, file.read().splitlines()):
                        if os.path.isabs(line) and moved(line) != line and moved(line) not in sys.path:
                            sys.path.append(moved(line))
        except OSError:
            pass
    # The import hooks of setuptools, and of Hatch and PDM.
    tables = [getattr(module, "MAPPING", {}) for name, module in sys.modules.items() if name.startswith("__editable__")]
    for table in tables + [vars(finder).get("_redirections", {}) for finder in sys.meta_path if isinstance(finder, type)]:
        table.update({name: moved(path) for name, path in table.items()})


def run_shadowed():
    from importlib.machinery import PathFinder

    others = [path for path in sys.path if path != os.path.dirname(__file__)]
    spec = PathFinder.find_spec("sitecustomize", others)
    if spec and spec.loader:
        from importlib.util import module_from_spec

        spec.loader.exec_module(module_from_spec(spec))


if sys.version_info[0] > 2:
    redirect(${JSON.stringify(pairs)})
    run_shadowed()
`;
}
