import type { TargetedEvent, VNode } from "preact";
import { EFFORTS, STRATEGIES, type StrategyName } from "../../src/domain/spec.ts";
import { Composer } from "../parts/composer.tsx";
import { useLoaded } from "../parts/use-loaded.ts";
import { useStored } from "../parts/use-stored.ts";
import { formatLimit } from "../parts/limits.ts";
import type { Actions } from "../sources/source.ts";

const STRATEGY_NOTES: Record<StrategyName, string> = {
  search: "Search tries answers against the check until one passes.",
  aggregate: "Aggregate merges independent answers, for open-ended work.",
  cascade: "Cascade asks two workers for a short answer, and more only if they differ.",
  review: "Review has several workers look for faults, and reproduces what they find.",
  divide: "Divide has every part of large files read, and merges the reports.",
};

export function TaskForm({ actions }: { actions: Actions }): VNode {
  const { value: settings, problem } = useLoaded(actions, () => actions.settings());
  const { maxUsd, folders = [], checks = [] } = settings ?? {};
  const project = useField("project");
  const check = useField("check");
  const strategy = useField("strategy");
  const effort = useField("effort");
  const usd = useField("usd");
  // A kept choice may name a check that the config has since lost.
  const checkName = settings && !checks.includes(check.value) ? "" : check.value;
  const strategyName = STRATEGIES.find((each) => each === strategy.value);

  const send = (task: string): Promise<void> =>
    actions.start({
      task,
      project: project.value.trim() || undefined,
      check: checkName || undefined,
      strategy: strategyName,
      effort: EFFORTS.find((each) => each === effort.value),
      usd: usd.value === "" ? undefined : Number(usd.value),
    });

  return (
    <main class="centred">
      <div class="task-form">
        <h1>New task</h1>
        <Composer
          label="Task"
          placeholder="What should the conductor solve?"
          rows={7}
          draft="task"
          takesFocus
          button="Start"
          send={send}
        >
          <div class="fields">
            <label class="wide">
              Project
              <input list="folders" placeholder="none" spellcheck={false} autocapitalize="off" {...project} />
              <datalist id="folders">
                {folders.map((folder) => (
                  <option key={folder} value={folder} />
                ))}
              </datalist>
            </label>
            <label>
              Check
              <select {...check} value={checkName}>
                <option value="">{settings && checks.length === 0 ? "none in the config" : "none"}</option>
                {checks.map((name) => (
                  <option key={name} value={name}>
                    {name}
                  </option>
                ))}
              </select>
            </label>
            <label>
              Strategy
              <select {...strategy}>
                <option value="">default</option>
                {STRATEGIES.map((name) => (
                  <option key={name}>{name}</option>
                ))}
              </select>
            </label>
            <label>
              Effort
              <select {...effort}>
                <option value="">default</option>
                {EFFORTS.map((each) => (
                  <option key={each}>{each}</option>
                ))}
              </select>
            </label>
            <label>
              At most $
              <input
                type="number"
                min="0"
                max={maxUsd}
                step="any"
                placeholder={maxUsd?.toString()}
                {...usd}
              />
            </label>
          </div>
          <p class="hint">
            {strategyName && `${STRATEGY_NOTES[strategyName]} `}
            {settings && `The config allows up to ${formatLimit("usd", settings.maxUsd)} a run. `}
            {folders.length > 0 && `A project must lie in ${folders.join(" or ")}.`}
            {settings && folders.length === 0 && 'To use a project, add its folder to "allow" in the config.'}
            {problem}
          </p>
        </Composer>
        <p class="keys">
          <span>
            <kbd>Ctrl</kbd> <kbd>Enter</kbd> start
          </span>
          <span>
            <kbd>/</kbd> search
          </span>
          <span>
            <kbd>n</kbd> new task
          </span>
          <span>
            <kbd>↑</kbd> <kbd>↓</kbd> steps
          </span>
          <span>
            <kbd>←</kbd> <kbd>→</kbd> close, open
          </span>
        </p>
      </div>
    </main>
  );
}

interface Field {
  value: string;
  onInput: (event: TargetedEvent<HTMLInputElement | HTMLSelectElement>) => void;
}

/** An option of the form, which the tab keeps for its next task too. */
function useField(name: string): Field {
  const [value = "", store] = useStored("sessionStorage", `conductor.v1.option.${name}`);
  return { value, onInput: ({ currentTarget }) => store(currentTarget.value) };
}
