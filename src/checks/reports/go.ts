import { z } from "zod";
import { type Entry, linesAs } from "./entry.ts";

/**
 * Turns the events back into what `go test` prints. It runs beside the command, which may pipe that text on.
 * `verbose` shows everything, and `local` is for a run that names no package, which shows what passing tests print.
 */
const AS_TEXT = String.raw`
function field(name,    at, text, parts, count, i, code) {
  at = index($0, "\"" name "\":\"")
  if (!at) return ""
  text = substr($0, at + length(name) + 4)
  gsub(/\\\\/, "\001", text); gsub(/\\"/, "\002", text)
  text = substr(text, 1, index(text, "\"") - 1)
  gsub(/\\n/, "\n", text); gsub(/\\t/, "\t", text); gsub(/\\r/, "\r", text); gsub(/\002/, "\"", text)
  while (match(text, /\\u00[0-7][0-9a-f]/)) {
    code = 16 * substr(text, RSTART + 4, 1) + index("123456789abcdef", substr(text, RSTART + 5, 1))
    text = substr(text, 1, RSTART - 1) sprintf("%c", code) substr(text, RSTART + 6)
  }
  count = split(text, parts, "\001")
  text = parts[1]
  for (i = 2; i <= count; i++) text = text "\\" parts[i]
  return text
}
function add(key, text) { lines[key, ++size[key]] = text }
function move(from, to, indent,    i) {
  for (i = 1; i <= size[from]; i++) {
    if (to != "") add(to, indent lines[from, i])
    delete lines[from, i]
  }
  delete size[from]
}
function show(key,    i) {
  for (i = 1; i <= size[key]; i++) printf "%s", lines[key, i]
  move(key, ""); fflush()
}
!/^[{]"/ { print; next }
{ action = field("Action"); package = field("Package"); test = field("Test"); text = field("Output"); key = package " " test }
action == "fail" { failed = 1 }
action == "build-output" { printf "%s", text > "/dev/stderr"; next }
verbose { printf "%s", text; fflush(); next }
action == "output" && test == "" { add(package, last[package] = text); next }
action == "output" {
  if (text ~ /^ *--- FAIL: /) { sub(/^ */, "", text); heading[key] = text }
  else if (text ~ /^=== [A-Z]+ |^ *--- (PASS|SKIP): /) next
  else add(text ~ /^    / || (key in heading) || partial[key] ? key : package, text)
  partial[key] = text ~ /^    / && text !~ /\n$/
  next
}
action == "fail" && test != "" {
  parent = key
  while (sub(/\/[^\/]*$/, "", parent) && !(parent in running)) continue
  if (!(parent in running) || parent == key) parent = package
  indent = parent == package ? "" : "    "
  add(parent, indent heading[key]); move(key, parent, indent)
}
action == "run" { running[key] = 1 }
action !~ /^(pass|fail|skip)$/ { next }
test != "" { move(key, ""); delete heading[key]; delete running[key]; delete partial[key]; next }
action == "fail" { for (each in running) if (index(each, key) == 1) show(each) }
action == "fail" || local { show(package); next }
{ move(package, ""); add(package, last[package]); show(package) }
END { for (package in last) show(package); if (failed && !local) print "FAIL" }
`;

/** GOFLAGS=-json would also change `go list` and `go env`, and reach the tests. */
export const GO_SHIM = `
as_text() {
  # Otherwise mawk holds lines back, and they are lost if the run is stopped.
  case $(awk -W version 2>&1 </dev/null) in mawk*) set -- -W interactive ;; esac
  LC_ALL=C awk "$@" -v verbose="$_verbose" -v local="$_local" '${AS_TEXT}'
}
run() { shift; "$_program" test -json "$@"; }
if [ "$1" = test ] && command -v awk >/dev/null; then
  _show=as_text _verbose=0 _local=1 _previous=
  for _word in $GOFLAGS "$@"; do
    case \${_word#-} in -*) _word=\${_word#-} ;; esac
    case \${_word%=true} in
      -v | -test.v) _verbose=1 ;;
      -json) [ -z "$_show" ] || _show=cat ;;
      -C | -C=* | -c | -n | -h | -help | -list* | -bench | -bench=* | -fuzz | -fuzz=* | -json=* | -v=*) _show= ;;
      . | ./* | ../* | *...) _local=0 ;;
      -* | test) ;;
      *) case $_previous in -*=* | [!-]* | -race | -short | -cover | -failfast) _local=0 ;; esac ;;
    esac
    _previous=$_word
  done
  [ -z "$_show" ] || record go "$_show" "$@"
  leave
fi`;

const event = z.object({
  Action: z.string(),
  Package: z.string().optional(),
  ImportPath: z.string().optional(),
  FailedBuild: z.string().optional(),
  Test: z.string().optional(),
  Output: z.string().optional(),
});

const STATUS = new Map<string, Entry["status"]>([
  ["pass", "passed"],
  ["fail", "failed"],
  ["skip", "skipped"],
]);
const FRAME = /^(?:=== [A-Z]+ | *--- [A-Z]+: |# |FAIL\b|PASS\n)/;
/** Before Go 1.24 this line is no event. */
const NOT_BUILT = /^FAIL\t(\S+) \[(?:build|setup) failed\]$/gm;

/** Reads the events of `go test -json`. */
export function goEntries(text: string): Entry[] {
  const results = new Map<string, Entry>();
  const outputs = new Map<string, string>();
  /** The packages and tests that have tests in them, and whether one of those failed. */
  const groups = new Map<string, boolean>();
  /** The test that each package began last, while it has not ended. */
  const unfinished = new Map<string, string>();
  for (const { Action, Package, ImportPath, FailedBuild, Test, Output } of linesAs(event, text)) {
    const name = Test ? `${Package}.${Test}` : (Package ?? ImportPath);
    if (!name) continue;
    if (Output && !FRAME.test(Output)) outputs.set(name, (outputs.get(name) ?? "") + Output);
    if (Package && Action === "run") unfinished.set(Package, name);
    const status = STATUS.get(Action);
    if (status && Package && unfinished.get(Package) === name) unfinished.delete(Package);
    // With -count a test runs many times.
    if (!status || !Package || results.get(name)?.status === "failed") continue;
    for (const group of Test ? [Package, ...parentsOf(Test).map((parent) => `${Package}.${parent}`)] : [])
      groups.set(group, groups.get(group) || status === "failed");
    const isGroup = !Test || groups.has(name);
    if (isGroup && (status !== "failed" || groups.get(name))) continue;
    const culprit = Test ? undefined : unfinished.get(Package);
    const output = culprit
      ? `It ended in ${culprit}. ${outputs.get(culprit) ?? ""}`
      : outputs.get(FailedBuild ?? name);
    const [message] = (output ?? "").split(/^goroutine \d+ /m, 1);
    results.set(name, { name, status: Test || culprit || groups.has(name) ? status : "unloaded", message });
  }
  for (const [, name = ""] of text.matchAll(NOT_BUILT))
    if (!results.has(name)) results.set(name, { name, status: "unloaded", message: "It did not build." });
  return [...results.values()];
}

function parentsOf(test: string): string[] {
  return [...test.slice(0, 1000).matchAll(/\//g)].map(({ index }) => test.slice(0, index));
}
