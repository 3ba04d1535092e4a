import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { ratingOf } from "../../src/events/result.ts";
import { useAction } from "../parts/use-action.ts";
import type { Trace } from "../run/trace.ts";
import type { Actions } from "../sources/source.ts";

export function Rating({ trace, actions }: { trace: Trace; actions: Actions }): VNode {
  const { result } = trace.record;
  const rating = ratingOf(result, trace.rating);
  const [workers, setWorkers] = useState<string[]>();
  const { isBusy, problem, run } = useAction();
  const button = (label: "Right" | "Wrong"): VNode => (
    <button
      type="button"
      class="button"
      aria-pressed={rating === label.toLowerCase()}
      aria-disabled={isBusy}
      onClick={() =>
        run(async () => {
          const correct = label === "Right";
          const credited = await actions.rate(result.id, correct);
          trace.rating = { step: result.answerFrom ?? "", correct };
          setWorkers(credited);
        })
      }
    >
      {label}
    </button>
  );
  const recorded = workers?.length
    ? `Recorded for ${workers.join(", ")}.`
    : "Kept with the run. The answer's author keeps no record.";
  return (
    <div class="row rating" role="group" aria-label="Rate the answer">
      <span class={problem ? "grow problem" : "grow quiet"} aria-live="polite">
        {problem ?? (workers ? recorded : rating ? `Rated ${rating}.` : "Did the answer hold up?")}
      </span>
      {button("Right")}
      {button("Wrong")}
    </div>
  );
}
