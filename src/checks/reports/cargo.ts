import { stripVTControlCharacters } from "node:util";
import type { Entry } from "./entry.ts";

/**
 * Stable Rust reports only as text. Cargo names each test program on stderr, and its tests follow on stdout, so the two
 * are joined, unless the command has sent one of them elsewhere. Without --no-fail-fast, one failure would hide every
 * later program's tests.
 */
export const CARGO_SHIM = `
run() {
  case " $* " in *" --no-fail-fast "*) "$_program" "$@" 2>&1; return ;; esac
  case $1 in +*) _toolchain=$1; shift ;; *) _toolchain= ;; esac
  shift
  "$_program" $_toolchain test --no-fail-fast "$@" 2>&1
}
case $1 in +*) _verb=$2 ;; *) _verb=$1 ;; esac
case $_verb in test | t)
  case " $* " in
    *" --message-format"* | *" --no-run "* | *" --list "* | *" -q "* | *" --quiet "*) ;;
    *) if [ /dev/fd/1 -ef /dev/fd/2 ] || { [ -S /dev/fd/1 ] && [ -S /dev/fd/2 ]; }; then record cargo cat "$@"; fi ;;
  esac
  leave
esac`;

const PROGRAM =
  /^ +(?:Running (?:unittests )?(\S+) \(.*[/\\]([\w-]+)-[0-9a-f]{16}(?:\.exe)?\)|Running `.*[/\\]deps[/\\]([\w-]+)-[0-9a-f]{16}(?: .*)?`|Doc-tests (\S+))$/;
const TEST = /^test (.+?)(?: - should panic| - compile fail| - compile)? \.\.\. (.*)$/;
const DOC_LINE = / ?(?:- )?\(line (\d+)\)$/;
const NOISE = /^(?:thread '.*panicked at .*:$|note: run with `RUST_BACKTRACE)/;

/** Reads what `cargo test` prints, on both streams. */
export function cargoEntries(text: string): Entry[] {
  const programs: { name: string; lines: string[] }[] = [{ name: "", lines: [] }];
  for (const line of stripVTControlCharacters(text).split(/\r?\n/)) {
    const [found, source, target, bare, crate] = PROGRAM.exec(line.slice(0, 2000)) ?? [];
    if (!found) programs.at(-1)?.lines.push(line);
    else programs.push({ name: bare ?? (crate ? `${crate} (doc)` : `${target} (${source})`), lines: [] });
  }
  return programs.flatMap(({ name, lines }) => (name ? testsOf(name, lines) : unbuilt(lines)));
}

function unbuilt(lines: readonly string[]): Entry[] {
  const crates = lines.flatMap((line) => /^error: could not compile `([^`]+)`/.exec(line)?.[1] ?? []);
  // Targets are compiled side by side, so their errors come in any order.
  const errors = lines.filter((line) => /^error(\[\w+\])?: (?!could not compile)/.test(line));
  const message = [...new Set(errors)].sort().join("\n");
  return [...new Set(crates)].map((name) => ({ name, status: "unloaded", message }));
}

function testsOf(program: string, lines: readonly string[]): Entry[] {
  const summary = lines.findLastIndex((line) => line.startsWith("test result: "));
  const details = lines.indexOf("failures:");
  const listed = lines.lastIndexOf("failures:");
  const failed = new Set(listed < 0 ? [] : lines.slice(listed + 1, summary).map((line) => line.trim()));
  const messages = messagesIn(details < 0 ? [] : lines.slice(details + 1, listed));
  const tests = (details < 0 ? lines : lines.slice(0, details)).flatMap((line) => {
    const [, test, outcome = ""] = TEST.exec(line.slice(0, 2000)) ?? [];
    // With --nocapture, a test's own output may stand where its outcome would.
    if (!test || (summary < 0 && !/^(ok|FAILED|ignored.*)$/.test(outcome))) return [];
    const isFailed = failed.has(test) || outcome === "FAILED";
    const status = isFailed ? "failed" : /^ignored\b/.test(outcome) ? "skipped" : "passed";
    const name = `${program} > ${test.replace(DOC_LINE, "")}`;
    const entry: Entry = { name, status, message: messages.get(test)?.join("\n") };
    return { entry, line: Number(DOC_LINE.exec(test)?.[1] ?? 0) };
  });
  // The examples of one item differ only in their order.
  const entries = tests.sort((a, b) => a.line - b.line).map(({ entry }) => entry);
  if (summary >= 0 || !lines.some((line) => line.startsWith("error: test failed"))) return entries;
  const ending = lines
    .map((line) => /\((signal: [^)]*|exit status: \d+)\)$/.exec(line.slice(-200))?.[1])
    .find(Boolean);
  return [...entries, { name: program, status: "failed", message: `It ended with ${ending ?? "an error"}.` }];
}

function messagesIn(lines: readonly string[]): Map<string, string[]> {
  const messages = new Map<string, string[]>();
  let current: string[] = [];
  for (const line of lines) {
    const [, test] = /^---- (.+) stdout ----$/.exec(line) ?? [];
    if (test) messages.set(test, (current = []));
    else if (line === "stack backtrace:") current = [];
    // What the test printed before its panic is no part of the failure.
    else if (line.startsWith("thread '") && NOISE.test(line)) current.length = 0;
    else if (!NOISE.test(line)) current.push(line);
  }
  return messages;
}
