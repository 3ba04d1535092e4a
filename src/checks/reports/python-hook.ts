// A plugin that is named in a variable would stop pytest wherever PYTHONPATH is replaced. This is then only not loaded.
import type { HookPaths } from "./hook-paths.ts";
import { PYTEST_HOOK } from "./pytest.ts";
import { UNITTEST_HOOK } from "./unittest.ts";

/** The text of a sitecustomize.py, which every Python below the command runs first. */
export function pythonHook(paths: HookPaths): string {
  // As code that is in no file, it is left out of the project's coverage.
  const code = `compile(${JSON.stringify(codeFor(paths))}, "<test reports>", "exec")`;
  return `# coding: utf-8\nexec(${code}, {"__name__": "test_reports"})\n`;
}

function codeFor(paths: HookPaths): string {
  return String.raw`import os, sys

PATHS = ${JSON.stringify(paths)}
# Tests may replace these.
from os import write
from os.path import relpath


def safely(work):
    """No fault of ours may reach the run."""

    def guarded(*args):
        try:
            return work(*args)
        except Exception:
            return None

    return guarded


class Report:
    current = None

    def __init__(self):
        import json, time

        name = "%d-%d.jsonl" % (time.time() * 1000, os.getpid())
        self.file = os.open(os.path.join(PATHS["reports"], name), os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
        self.encode = json.JSONEncoder().encode

    @safely
    def add(self, name, status, message=""):
        write(self.file, (self.encode({"name": name, "status": status, "message": message[:20000]}) + "\n").encode())

    @safely
    def close(self):
        Report.current = None
        os.close(self.file)


def leave():
    for name, ours, gap in ("PATH", "bin", os.pathsep), ("PYTHONPATH", "python", os.pathsep), ("NODE_OPTIONS", "preload", " "):
        rest = (gap + os.environ.get(name, "") + gap).replace(gap + PATHS[ours] + gap, gap)[1:-1]
        if rest:
            os.environ[name] = rest
        else:
            os.environ.pop(name, None)
    os.environ.pop("SHIMMED_PROGRAM", None)


@safely
def claim():
    """A report, unless this run is inside another."""
    if Report.current:
        return None
    leave()
    Report.current = Report()
    return Report.current


def shown(path):
    return relpath(path, PATHS["project"]).replace(os.sep, "/")

${PYTEST_HOOK}
${UNITTEST_HOOK}

class Finder:
    """Changes a runner's module once it is imported."""

    waiting = {"_pytest.config": watch_pytest, "unittest.runner": watch_unittest}

    def find_spec(self, name, path=None, target=None):
        watch = self.waiting.pop(name, None)
        spec = watch and PathFinder.find_spec(name, path)
        if not spec or type(spec.loader) is not SourceFileLoader:
            return None

        def exec_module(module):
            del spec.loader.exec_module
            spec.loader.exec_module(module)
            safely(watch)(module)

        spec.loader.exec_module = exec_module
        return spec


if sys.version_info[0] > 2:
    from importlib.machinery import PathFinder, SourceFileLoader

    sys.path[:] = [path for path in sys.path if path != PATHS["python"]]
    sys.meta_path.insert(0, Finder())
    shadowed = PathFinder.find_spec("sitecustomize")
    if shadowed and shadowed.loader:
        from importlib.util import module_from_spec

        sys.modules["sitecustomize"] = module_from_spec(shadowed)
        shadowed.loader.exec_module(sys.modules["sitecustomize"])
`;
}
