import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Budget } from "../../src/domain/spec.ts";
import type { RunRecord } from "../../src/events/run-record.ts";
import { ActionButton } from "../parts/action-button.tsx";
import { LIMIT_NAMES } from "../parts/status.tsx";
import { useAction } from "../parts/use-action.ts";
import { useLoaded } from "../parts/use-loaded.ts";
import { formatLimit } from "../parts/limits.ts";
import type { Outcome } from "../run/outcome.ts";
import type { Actions } from "../sources/source.ts";

const UNITS: Record<keyof Budget, string> = {
  usd: "dollars",
  tokens: "tokens",
  calls: "calls",
  seconds: "seconds",
};

const FLAGS: Record<keyof Budget, string> = {
  usd: "--max-usd",
  tokens: "--max-tokens",
  calls: "--max-calls",
  seconds: "--max-seconds",
};

interface Props {
  record: RunRecord;
  outcome: Outcome;
  refresh: () => void;
}

/** The ways on from a run that is not done. A page with no server can only name the command. */
export function Rerun({ actions, ...props }: Props & { actions?: Actions }): VNode | null {
  return actions ? <Buttons actions={actions} {...props} /> : <Command {...props} />;
}

function Buttons({ actions, ...props }: Props & { actions: Actions }): VNode | null {
  const { record, outcome, refresh } = props;
  const { id } = record.result;
  const { value } = useLoaded(actions, () => actions.permissions(id));
  if (!value) return null;
  const { ceiling, refusals } = value;
  if (refusals.rerun)
    return <Command {...props} because={`This page cannot resume or repeat the run. ${refusals.rerun}`} />;

  const { limit, canResume } = outcome;
  const resume = (raised: Partial<Budget> = {}): Promise<void> => actions.resume(id, raised).then(refresh);
  const tryAgain = <ActionButton act={() => actions.tryAgain(id)}>Try again</ActionButton>;
  if (!limit) {
    return (
      <div class="row">
        {canResume && (
          <ActionButton kind="primary" act={resume}>
            Resume
          </ActionButton>
        )}
        {tryAgain}
        {outcome.changesConfig && (
          <p class="hint">Restart the server first if you change the config or a key.</p>
        )}
      </div>
    );
  }
  const current = record.spec.limits[limit];
  if (current < ceiling[limit]) {
    return (
      <Raise key={current} limit={limit} current={current} most={ceiling[limit]} resume={resume}>
        {tryAgain}
      </Raise>
    );
  }
  const because = `This page cannot raise it past the config's limits.${limit}, which is ${formatLimit(limit, ceiling[limit])}.`;
  return (
    <>
      <Command {...props} because={because} />
      <div class="row">{tryAgain}</div>
    </>
  );
}

interface RaiseProps {
  limit: keyof Budget;
  current: number;
  most: number;
  resume: (raised: Partial<Budget>) => Promise<void>;
  children: VNode;
}

function Raise({ limit, current, most, resume, children }: RaiseProps): VNode {
  const [value, setValue] = useState(String(Math.min(most, current * 2 || most)));
  const { isBusy, problem, run } = useAction();
  function submit(event: Event): void {
    event.preventDefault();
    run(() => resume({ [limit]: Number(value) }));
  }
  return (
    <form onSubmit={submit}>
      <label class="option">
        New {LIMIT_NAMES[limit]}
        <input
          type="number"
          required
          min={current}
          max={most}
          step={limit === "usd" || limit === "seconds" ? "any" : 1}
          value={value}
          onInput={({ currentTarget }) => setValue(currentTarget.value)}
        />
        of at most {most.toLocaleString("en-US", { maximumFractionDigits: 6 })} {UNITS[limit]}
      </label>
      <div class="row">
        <button type="submit" class="button primary" aria-disabled={isBusy}>
          Raise and resume
        </button>
        {children}
        {problem && (
          <span class="problem" role="alert">
            {problem}
          </span>
        )}
      </div>
    </form>
  );
}

function Command({
  record,
  outcome: { canResume, limit },
  because,
}: Props & { because?: string }): VNode | null {
  const { result, spec } = record;
  const retry = result.status === "partial" || result.status === "failed" ? " --retry" : "";
  const raised = limit ? ` ${FLAGS[limit]} ${spec.limits[limit] * 2 || 1}` : "";
  // A terminal has neither a program's check nor its tools.
  const needsProgram = spec.task.output?.tools !== undefined || "inProcess" in (spec.check ?? {});
  const hasCommand = canResume && !needsProgram;
  if (!because && !hasCommand) return null;
  return (
    <p>
      {because}{" "}
      {hasCommand && (
        <>
          In a terminal: <code>{`conductor resume ${result.id}${retry}${raised}`}</code>
        </>
      )}
    </p>
  );
}
