/** Part of the Python hook. It listens to the result that the text runner makes, as Django's runner does too. */
export const UNITTEST_HOOK = String.raw`
def listen_to(result, report):
    pending = {}

    def name_of(test):
        name, main = test.id(), getattr(sys.modules["__main__"], "__file__", None)
        return shown(main) + "::" + name[len("__main__.") :] if main and name.startswith("__main__.") else name

    def text_of(error):
        return "%s: %s" % (error[0].__name__, error[1])

    def note(test, status, message=""):
        name = name_of(test)
        if type(test).__name__ == "_FailedTest":
            report.add(test._testMethodName, "unloaded", message.strip().splitlines()[-1])
        # A fixture of a class or a module, which has no start and no stop.
        elif type(test).__name__ == "_ErrorHolder":
            report.add(name, "unloaded" if status == "failed" and name.startswith("setUp") else status, message)
        elif pending.get(name, ("",))[0] != "failed":
            pending[name] = status, message

    listeners = {
        "addSuccess": lambda test: note(test, "passed"),
        "addSkip": lambda test, reason: note(getattr(test, "test_case", test), "skipped"),
        "addExpectedFailure": lambda test, error: note(test, "skipped"),
        "addUnexpectedSuccess": lambda test: note(test, "failed", "It passed, but is marked as an expected failure."),
        "addFailure": lambda test, error: note(test, "failed", text_of(error)),
        "addError": lambda test, error: note(test, "failed", text_of(error)),
        "addSubTest": lambda test, subtest, error: error and note(test, "failed", text_of(error)),
        "stopTest": lambda test: report.add(name_of(test), *pending.pop(name_of(test))),
        "stopTestRun": report.close,
    }

    def both(listener, method):
        def called(*args, **options):
            safely(listener)(*args)
            return method(*args, **options)

        return called

    for name, listener in listeners.items():
        if hasattr(result, name):
            setattr(result, name, both(listener, getattr(result, name)))


def watch_unittest(module):
    # A test module may copy the environment as it is imported.
    if " -m unittest " in " ".join(getattr(sys, "orig_argv", [])) + " ":
        leave()
    make = module.TextTestRunner._makeResult

    def watched(runner):
        result, report = make(runner), claim()
        if report:
            safely(listen_to)(result, report)
        return result

    module.TextTestRunner._makeResult = watched
`;
