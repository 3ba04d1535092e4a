import type { VNode } from "preact";
import type { Budget } from "../../src/domain/spec.ts";
import type { Usage } from "../../src/events/result.ts";
import { billedUsd } from "../parts/cost.ts";
import { FORMATS, formatLimit } from "../parts/limits.ts";
import { limitMet } from "./outcome.ts";
import type { Trace } from "./trace.ts";

const NEARLY_SPENT = 0.8;

export function Gauges({ trace, now }: { trace: Trace; now: number }): VNode {
  const { record } = trace;
  const { usage } = record.result;
  const tokensOf = ({ inputTokens, outputTokens }: Usage): number => inputTokens + outputTokens;
  const tokens = tokensOf(trace.reportedTokens(usage));
  const gauge = (key: keyof Budget, label: string, used: number, reserved = 0): VNode => {
    const limit = record.spec.limits[key];
    const shareOf = (value: number): number => (limit > 0 ? Math.min(1, value / limit) : 0);
    const share = shareOf(used);
    const level = limitMet(trace) === key ? "spent" : share >= NEARLY_SPENT ? "high" : "";
    const format = FORMATS[key];
    const shownLimit = formatLimit(key, limit);
    const unreported = reserved > 0 && `up to ${format(reserved)} not reported`;
    return (
      <div
        class={`gauge ${level}`}
        role="meter"
        aria-label={label}
        aria-valuenow={share}
        aria-valuemax={1}
        aria-valuetext={`${format(used)} of ${shownLimit}${unreported ? `, and ${unreported}` : ""}`}
      >
        <span class="gauge-label">{label}</span>
        <span>
          <b>{format(used)}</b> / {shownLimit}
        </span>
        <span class="gauge-track">
          <i style={{ width: `${share * 100}%` }} />
          {reserved > 0 && <i class="reserved" style={{ width: `${shareOf(reserved) * 100}%` }} />}
        </span>
        {unreported && <span class="figures">{unreported}</span>}
      </div>
    );
  };
  return (
    <div class="gauges">
      {gauge("usd", "Cost", billedUsd(usage), usage.reservedUsd)}
      {gauge("tokens", "Tokens", tokens, tokensOf(usage) - tokens)}
      {gauge("calls", "Calls", usage.calls)}
      {gauge("seconds", "Time", now / 1000)}
    </div>
  );
}
