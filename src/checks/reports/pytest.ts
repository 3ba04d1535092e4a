/** Part of the Python hook: a plugin that prints nothing and takes no option. */
export const PYTEST_HOOK = String.raw`
def failure_of(report):
    crash = getattr(report.longrepr, "reprcrash", None)
    text = crash.message if crash else str(report.longrepr)
    marked = [line[1:].strip() for line in text.splitlines() if line.startswith("E  ")]
    return "\n".join(marked) or text


class PytestPlugin:
    def __init__(self, config):
        self.config, self.report, self.results = config, None, {}

    def name_of(self, nodeid):
        path, gap, rest = nodeid.partition("::")
        return shown(os.path.join(str(getattr(self.config, "rootpath", None) or self.config.rootdir), path)) + gap + rest

    def pytest_configure(self, config):
        # One file that does not import must not keep all the others from showing what a patch does.
        config.option.continue_on_collection_errors = True

    def pytest_collectreport(self, report):
        self.collected(report)

    def pytest_runtest_logreport(self, report):
        self.ran(report)

    def pytest_load_initial_conftests(self):
        self.loaded((yield))

    @safely
    def loaded(self, outcome):
        error = outcome.excinfo[1]
        cause = getattr(error, "cause", None) or error.excinfo[1]
        self.report.add(shown(str(error.path)), "unloaded", "%s: %s" % (type(cause).__name__, cause))

    @safely
    def collected(self, report):
        # Each worker of pytest-xdist collects every file.
        if not report.passed and report.nodeid not in self.results:
            self.results[report.nodeid] = None
            self.report.add(self.name_of(report.nodeid), "unloaded" if report.failed else "skipped", failure_of(report))

    @safely
    def ran(self, report):
        known = self.results.get(report.nodeid)
        if known and known[0] == "failed":
            pass
        elif report.failed:
            self.results[report.nodeid] = "failed", failure_of(report)
        elif report.skipped or hasattr(report, "wasxfail"):
            self.results[report.nodeid] = ("skipped",)
        elif report.passed and report.when == "call" and not hasattr(report, "context"):
            self.results[report.nodeid] = ("passed",)
        # "???" is the phase in which a worker crashed.
        if report.when in ("teardown", "???"):
            self.report.add(self.name_of(report.nodeid), *self.results.pop(report.nodeid))


def watch_pytest(module):
    get_config = module.get_config
    module.hookimpl(hookwrapper=True)(PytestPlugin.pytest_load_initial_conftests)

    @safely
    def join(config):
        plugin = PytestPlugin(config)
        plugin.report = claim()
        if plugin.report:
            config.add_cleanup(plugin.report.close)
            config.pluginmanager.register(plugin, "conductor-report")

    def watched(*args, **options):
        config = get_config(*args, **options)
        join(config)
        return config

    module.get_config = watched
`;
