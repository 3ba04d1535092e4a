import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { RunRecord } from "../../src/events/run-record.ts";
import { Composer } from "../parts/composer.tsx";
import { useLoaded } from "../parts/use-loaded.ts";
import { formatLimit } from "../parts/limits.ts";
import type { Actions } from "../sources/source.ts";

/** A new task that sees this run's task, answer, files and project. */
export function FollowUp({ record, actions }: { record: RunRecord; actions: Actions }): VNode {
  const { id } = record.result;
  const { check, effort, effortIsChosen, limits } = record.spec;
  const checkName = check && "name" in check ? check.name : undefined;
  // After a pass, a follow-up is more often a question than another attempt.
  const [checks, setChecks] = useState(!record.answer?.check?.passed);
  const permissions = useLoaded(actions, () => actions.permissions(id)).value;
  const refusal = permissions?.refusals.followUp;
  const usd = Math.min(limits.usd, permissions?.ceiling.usd ?? Infinity);
  if (refusal) {
    return (
      <p class="hint">
        This page cannot follow the run up. {refusal} In a terminal:{" "}
        <code>conductor solve --continue {id}</code>
      </p>
    );
  }
  const send = (text: string): Promise<void> =>
    actions.start({
      task: text,
      continue: id,
      usd,
      effort: effortIsChosen ? effort : undefined,
      check: checks ? checkName : undefined,
    });
  return (
    <Composer label="Follow-up" placeholder="Ask a follow-up" rows={2} draft={id} button="Ask" send={send}>
      {checkName && (
        <label class="option">
          <input type="checkbox" checked={checks} onChange={() => setChecks(!checks)} />
          Must pass {checkName}
        </label>
      )}
      {record.owesCheck && !(checkName && checks) && (
        <span class="option caution">
          The answer will be unchecked{check && !checkName ? ": this page cannot run that check" : ""}.
        </span>
      )}
      <span class="option">At most {formatLimit("usd", usd)}</span>
    </Composer>
  );
}
