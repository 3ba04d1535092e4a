import type { ComponentChildren, VNode } from "preact";
import { CheckOutput } from "../inspector/candidates.tsx";
import { Evidence } from "../inspector/evidence.tsx";
import { Reply } from "../inspector/sections.tsx";
import type { Trace } from "../run/trace.ts";
import type { Source } from "../sources/source.ts";
import { Patch } from "./patch.tsx";

interface Props extends Pick<Source, "save"> {
  trace: Trace;
  step: string;
  /** Further evidence. */
  children?: ComponentChildren;
}

/** One step's work: what was shown of it, what it says, and what it changes. Each part is one row of a comparison. */
export function Attempt({ trace, step, save, children }: Props): VNode {
  const { text = "", patch } = trace.record.standings.candidate(step)?.reply ?? {};
  const check = trace.checkAt(step);
  return (
    <>
      <div class="stack">
        {patch ? <Evidence check={check} /> : check && <CheckOutput check={check} />}
        {children}
      </div>
      <Reply title="Reply" text={text} foldsDiffs={patch !== undefined} />
      <div class="stack">
        <Patch trace={trace} step={step} save={save} />
      </div>
    </>
  );
}
