import type { VNode } from "preact";
import { CheckOutput } from "../inspector/candidates.tsx";
import { Evidence } from "../inspector/evidence.tsx";
import { Reply } from "../inspector/sections.tsx";
import type { Trace } from "../run/trace.ts";
import type { Source } from "../sources/source.ts";
import { Patch } from "./patch.tsx";

/** One step's work: what was shown of it, what it says, and what it changes. Each part is one row of a comparison. */
export function Attempt({ trace, step, save }: { trace: Trace; step: string } & Pick<Source, "save">): VNode {
  const { text = "", patch } = trace.record.standings.candidate(step)?.reply ?? {};
  const check = trace.checkAt(step);
  return (
    <>
      <div class="stack">{patch ? <Evidence check={check} /> : check && <CheckOutput check={check} />}</div>
      <Reply title="Reply" text={text} foldsDiffs={patch !== undefined} />
      <div class="stack">
        <Patch trace={trace} step={step} save={save} />
      </div>
    </>
  );
}
