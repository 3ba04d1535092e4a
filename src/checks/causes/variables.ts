import { readdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { bestEffort } from "../../system/best-effort.ts";
import { isInside } from "../../system/inside.ts";
import { hasSecretName } from "../../system/secret-names.ts";
import { smallText } from "../../system/small-text.ts";
import { type Cause, captured, type Failure, type Trial } from "./failure.ts";
import { hiddenCause } from "./hidden.ts";

const MISSING =
  /\b(?:not (?:set|defined|found|present|provided|configured)|NotPresent|un(?:set|defined|bound)|missing|required|must be (?:set|defined|provided)|is empty|null or not set|(?:please )?set the)\b/i;
/** These are about a program's own names. */
const IN_CODE = /ReferenceError|NameError|undefined(?::| reference| symbol)|error TS\d|error\[E\d/;
const NAME = /(?<![\w/-])([A-Z][A-Z\d_]{2,})\b/g;

export function variableCauses(failure: Failure): Cause[] {
  const { env, given, workspaces } = failure;
  const names = saidMissing(failure).filter((name) => given[name] === undefined);
  const files =
    names.length > 0 ? variableFiles(failure).map((path) => ({ path, text: smallText(path) })) : [];
  return names.flatMap((name): Cause[] => {
    const trial: Trial = {
      standIn: { variable: name },
      isStillSaid: (again) => saidMissing(again).includes(name),
    };
    if (env[name])
      return [{ need: `it needs the variable ${name}, which is withheld`, grant: { env: [name] }, trial }];
    const definition = new RegExp(`^[ \\t]*(?:export +)?${name}[ \\t]*=[ \\t]*(?!""|'')[^\\s#]`, "m");
    const file = files.find(({ text }) => definition.test(text));
    return file ? [{ ...hiddenCause(workspaces, file.path, `${name} from `), trial }] : [];
  });
}

function saidMissing({ lines, output }: Failure): string[] {
  const isLookUp = (line: string): boolean => line.includes("KeyError") && /\benviron\b/.test(output);
  return captured(
    lines.filter((line) => (MISSING.test(line) && !IN_CODE.test(line)) || isLookUp(line)),
    NAME,
  );
}

/** Those that the copy lacks, in the project and above it. The plainest name comes first. */
function variableFiles({ workspaces: { project, root, top, settings } }: Failure): string[] {
  const above: string[] = [];
  for (let folder = root; folder !== top && isInside(top, folder); folder = dirname(folder)) {
    const names = bestEffort(() => readdirSync(dirname(folder))) ?? [];
    above.push(...names.map((name) => join(dirname(folder), name)).filter(hasSecretName));
  }
  return [...project.hidden.map(({ path }) => path).sort((a, b) => a.length - b.length), ...above].filter(
    (path) => /env|vars/i.test(basename(path)) && !settings.grants.read.includes(path),
  );
}
