import { parsePatch, type StructuredPatch, type StructuredPatchHunk } from "diff";
import type { ComponentChildren, VNode } from "preact";
import { useMemo } from "preact/hooks";
import { evidenceOf, needsForce } from "../../src/domain/verdict.ts";
import { applyCommand, hiddenKeyNote, verdictLabel } from "../../src/events/patch-notes.ts";
import type { CheckResult } from "../../src/domain/reply.ts";
import { Section } from "./sections.tsx";

/** A longer patch is shown as plain text, since a row for each line would slow the page. */
const MOST_LINES = 5000;

interface Props {
  runId: string;
  /** The step whose patch this is, where it is not shown as the run's answer. */
  step?: string;
  patch: string;
  check: CheckResult | undefined;
  button?: ComponentChildren;
}

export function Patch({ runId, step, patch, check, button }: Props): VNode {
  const shown = useMemo(
    () => filesOf(patch)?.map((file) => <File file={file} />) ?? <pre class="plain tall">{patch}</pre>,
    [patch],
  );
  const note = hiddenKeyNote(patch);
  return (
    <Section title={`Patch: ${verdictLabel(evidenceOf(check))}`} text={patch} button={button}>
      {shown}
      {note && <p class="hint">{note}</p>}
      {!needsForce(check) && (
        <p class="hint">
          To put it in the project: <code>{applyCommand(runId, check, step)}</code>
        </p>
      )}
    </Section>
  );
}

function filesOf(patch: string): StructuredPatch[] | undefined {
  try {
    const files =
      patch.split("\n", MOST_LINES + 1).length > MOST_LINES
        ? []
        : patch.split(/(?<=\n)(?=diff --git )/).flatMap(parseSection);
    return files.length > 0 && files.every((file) => file.oldFileName) ? files : undefined;
  } catch {
    return undefined;
  }
}

/** The parser takes Git's binary data for a file with no changes. */
function parseSection(section: string): StructuredPatch[] {
  const isBinary = section.includes("\nGIT binary patch\n");
  return parsePatch(section).map((file) => (isBinary ? { ...file, isBinary } : file));
}

function File({ file }: { file: StructuredPatch }): VNode {
  const lines = file.hunks.flatMap((hunk) => hunk.lines);
  const count = (mark: string): number => lines.filter((line) => line.startsWith(mark)).length;
  const name = nameOf(file);
  return (
    <div class="diff">
      <p>
        <code class="grow">{name}</code>
        {file.isBinary ? (
          <span class="quiet">binary</span>
        ) : (
          <>
            <ins>+{count("+")}</ins>
            <del>−{count("-")}</del>
          </>
        )}
      </p>
      {lines.length > 0 && (
        <table aria-label={`Changes to ${name}`}>
          {file.hunks.map((hunk) => (
            <tbody>{rowsOf(hunk)}</tbody>
          ))}
        </table>
      )}
    </div>
  );
}

function nameOf(file: StructuredPatch): string {
  const [from, to] = [file.oldFileName, file.newFileName].map((name) => name?.replace(/^[ab]\//, ""));
  if (file.isCreate || from === "/dev/null") return `${to} (new)`;
  if (file.isDelete || to === "/dev/null") return `${from} (deleted)`;
  const name = from === to ? `${to}` : `${from} → ${to}`;
  return file.newMode && file.newMode !== file.oldMode ? `${name} (mode ${file.newMode})` : name;
}

function rowsOf({ oldStart, newStart, lines }: StructuredPatchHunk): VNode[] {
  let [before, after] = [oldStart, newStart];
  return lines.map((line) => {
    const kind = { "+": "added", "-": "removed", "\\": "remark" }[line.charAt(0)];
    return (
      <tr class={kind}>
        <td>{(!kind || kind === "removed") && before++}</td>
        <td>{(!kind || kind === "added") && after++}</td>
        <td>{line}</td>
      </tr>
    );
  });
}
