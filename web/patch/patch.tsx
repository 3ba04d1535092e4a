import type { ComponentChildren, VNode } from "preact";
import { useMemo } from "preact/hooks";
import { evidenceOf, needsForce } from "../../src/domain/verdict.ts";
import { applyCommand, hiddenKeyNote, verdictLabel } from "../../src/events/patch-notes.ts";
import { countOf } from "../../src/text/format.ts";
import { Section } from "../inspector/sections.tsx";
import { ActionButton } from "../parts/action-button.tsx";
import type { ViewProps } from "../run/item-button.tsx";
import type { Trace } from "../run/trace.ts";
import type { Source } from "../sources/source.ts";
import { filesOf } from "./diff-files.ts";
import { Diff, Name } from "./diff.tsx";

const MOST_LISTED = 6;

interface Props {
  trace: Trace;
  /** The step whose patch it is. */
  step: string;
}

/** A step's patch in full, with the ways to take it. */
export function Patch({ trace, step, save }: Props & Pick<Source, "save">): VNode | null {
  const { result, standings } = trace.record;
  const patch = standings.candidate(step)?.reply.patch;
  if (!patch) return null;
  const check = trace.checkAt(step);
  const other = trace.isAnswer(step) ? undefined : step;
  const name = `run-${result.id}${other ? `-step-${other}` : ""}.patch`;
  const note = hiddenKeyNote(patch);
  return (
    <Titled
      trace={trace}
      step={step}
      button={save && <ActionButton act={() => save(name, patch)}>Download</ActionButton>}
    >
      {note && <p class="hint">{note}</p>}
      {!needsForce(check) && (
        <p class="hint">
          To put it in the project: <code>{applyCommand(result.id, check, other)}</code>
        </p>
      )}
      <Diff key={patch} patch={patch} />
    </Titled>
  );
}

/** The files that a step's patch changes, for a pane that is too narrow to read it in. */
export function PatchSummary({ trace, step, browsing }: Props & Pick<ViewProps, "browsing">): VNode | null {
  const patch = trace.record.standings.candidate(step)?.reply.patch;
  const files = useMemo(() => (patch ? filesOf(patch) : []), [patch]);
  if (!patch) return null;
  const read = (
    <button
      type="button"
      class="button"
      onClick={() => browsing.show(trace.isAnswer(step) ? "patch" : `patch ${step}`)}
    >
      Read the patch
    </button>
  );
  return (
    <Titled trace={trace} step={step} button={read}>
      <div class="file-list">
        {files.slice(0, MOST_LISTED).map((file) => (
          <p>
            <Name file={file} />
          </p>
        ))}
        {files.length > MOST_LISTED && (
          <p class="quiet">and {countOf(files.length - MOST_LISTED, "other")}</p>
        )}
      </div>
    </Titled>
  );
}

function Titled({ trace, step, ...rest }: Props & Record<"button" | "children", ComponentChildren>): VNode {
  const title = `Patch: ${verdictLabel(evidenceOf(trace.checkAt(step)))}`;
  return <Section title={title} text={trace.record.standings.candidate(step)?.reply.patch} {...rest} />;
}
