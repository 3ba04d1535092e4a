import { quoted } from "../../sandbox/launcher.ts";
import type { HookPaths } from "./hook-paths.ts";

/**
 * A shell script that stands before the program `name` on the PATH. Unless `body` exits, the program then runs.
 * `body` may use `leave`, which undoes our changes to the environment, and `record FORMAT FILTER ARGUMENTS`, which runs
 * the function `run`, keeps its output as a report, shows it through the filter, and exits as it did.
 */
export function shim(name: string, body: string, { reports, bin, python, preload }: HookPaths): string {
  return `#!/bin/sh
_name=${name} _reports=${quoted([reports])} _bin=${quoted([bin])} _python=${quoted([python])} _preload=${quoted([preload])}

# Sets _rest to the list $1 without the item $2. Its items are divided by $3.
without() {
  _rest=$3$1$3
  case $_rest in *"$3$2$3"*) _rest=\${_rest%%"$3$2$3"*}$3\${_rest#*"$3$2$3"} ;; esac
  _rest=\${_rest#"$3"}
  _rest=\${_rest%"$3"}
}

leave() {
  without "$PATH" "$_bin" :; PATH=$_rest
  without "$PYTHONPATH" "$_python" :; PYTHONPATH=$_rest
  without "$NODE_OPTIONS" "$_preload" " "; NODE_OPTIONS=$_rest
  [ -n "$PYTHONPATH" ] || unset PYTHONPATH
  [ -n "$NODE_OPTIONS" ] || unset NODE_OPTIONS
  unset SHIMMED_PROGRAM
}

record() {
  _format=$1 _filter=$2 _count=1
  shift 2
  [ -w "$_reports" ] && command -v tee >/dev/null || return
  leave
  until (set -C; : >"$_reports/$_count.$_format") 2>/dev/null; do
    [ -e "$_reports/$_count.$_format" ] || return
    _count=$((_count + 1))
  done
  { _status=$({ { run "$@" 8>&- 9>&-; echo $? >&9; } | tee "$_reports/$_count.$_format" | "$_filter" >&8; } 9>&1); } 8>&1
  exit "\${_status:-1}"
}

without "$PATH" "$_bin" :
_program=$(PATH=$_rest; command -v "$_name")
# A version manager may search the PATH again, and so come back here.
if [ -z "$_program" ] || [ "$SHIMMED_PROGRAM" = "$_name$$" ]; then
  PATH=$_rest
  exec /usr/bin/env "$_name" "$@"
fi
export SHIMMED_PROGRAM="$_name$$"
${body}
exec "$_program" "$@"
`;
}

/** Puts back what a script has replaced, as `NODE_OPTIONS=--experimental-vm-modules jest` does. */
export const NODE_SHIM = `
case " $NODE_OPTIONS $* " in
  # It would not be allowed to read our file.
  *" --permission "* | *" --experimental-permission "*) leave ;;
  *"$_preload"*) ;;
  *) export NODE_OPTIONS="\${NODE_OPTIONS:+$NODE_OPTIONS }$_preload" ;;
esac`;

/** The same for `PYTHONPATH=src pytest`. */
export const PYTHON_SHIM = `
case ":$PYTHONPATH:" in
  *":$_python:"*) ;;
  *) export PYTHONPATH="$_python\${PYTHONPATH:+:$PYTHONPATH}" ;;
esac`;
