import type { Finding } from "../../domain/finding.ts";
import type { Scope } from "../../recursion/scope.ts";
import { promptFile } from "../../system/prompt-file.ts";
import { printable } from "../../text/printable.ts";
import { oneLine } from "../../text/shorten.ts";
import type { Workspaces } from "../../workspace/workspaces.ts";
import type { Ask } from "../duty.ts";
import { askAside } from "./ask-aside.ts";
import { DOUBT } from "./doubts.ts";
import { narrowedTo } from "./material.ts";
import { readVerdicts } from "./read-verdicts.ts";
import { reproduce } from "./reproduce.ts";

/** A command often fails at first only because it leans on a file that its author made. */
const TRIES = 2;

/**
 * Asks for a command for each of `open`, by id, and runs it. Yields each finding whenever more is known of it, so that
 * nothing is lost if a later request rejects.
 */
export async function* tryFindings(
  open: ReadonlyMap<number, Finding>,
  workspaces: Workspaces,
  scope: Scope,
  ask: Ask,
): AsyncGenerator<[id: number, finding: Finding]> {
  const left = new Map<number, { finding: Finding; lastTry?: object }>(
    [...open].map(([id, finding]) => [id, { finding }]),
  );
  for (let tries = 0; tries < TRIES && left.size > 0; tries++) {
    const listed = [...left].map(
      ([
        id,
        {
          finding: { file, line, title, detail },
          lastTry,
        },
      ]) => ({ id, file, line, title, detail, lastTry }),
    );
    const { task, brief } = narrowedTo(new Set(listed.map(({ file }) => file)), scope.run.spec.task);
    const findings = `\n\n<findings>\n${listed.map((each) => JSON.stringify(each)).join("\n")}\n</findings>\n\n`;
    const { text, origin } = await askAside(ask, scope, {
      task,
      brief: [...brief, findings, promptFile("review/verify")],
    });
    const verdicts = readVerdicts(text, [...left.keys()]);

    for (const [id, { finding }] of left) {
      const verdict = verdicts.get(id);
      const unshown = (why: string): [number, Finding] => [
        id,
        { ...finding, doubt: `${DOUBT.unshown} ${why}` },
      ];
      if (!verdict) {
        left.set(id, {
          finding,
          lastTry: { fault: "Your reply had no entry for it in the form asked for." },
        });
        yield unshown(`the reply of ${origin.worker} could not be read.`);
      } else if ("reason" in verdict) {
        left.delete(id);
        yield unshown(`${origin.worker} says: ${printable(oneLine(verdict.reason, 300))}`);
      } else {
        const { text: output, isError } = await reproduce(
          { id, file: finding.file, ...verdict },
          workspaces,
          scope,
          origin.worker,
        );
        const { doubt: _, ...rest } = finding;
        if (isError) left.set(id, { finding, lastTry: { ...verdict, fault: output } });
        else left.delete(id);
        yield isError
          ? unshown(output)
          : [id, { ...rest, confirmed: true, command: verdict.command, output }];
      }
    }
  }
}
