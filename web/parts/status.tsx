import type { VNode } from "preact";
import type { BudgetLimit } from "../../src/domain/spec.ts";
import type { RunStatus } from "../../src/events/events.ts";
import type { ItemStatus } from "../run/trace.ts";
import { Icon, type IconName } from "./icon.tsx";

type AnyStatus = RunStatus | ItemStatus;

/** Each has a shape of its own, so that colour is never the only sign. */
const ICONS: Record<AnyStatus, IconName> = {
  pending: "pending",
  running: "running",
  waiting: "paused",
  interrupted: "paused",
  done: "done",
  partial: "warning",
  failed: "failed",
  skipped: "stopped",
  cancelled: "stopped",
  unneeded: "stopped",
  unreviewed: "warning",
  checking: "running",
  unchecked: "warning",
  rejected: "failed",
  choseRejected: "warning",
};

const NAMES: Partial<Record<AnyStatus, string>> = {
  unneeded: "not needed",
  unreviewed: "not reviewed",
  checking: "being checked",
  unchecked: "not checked",
  rejected: "failed the check",
  choseRejected: "chose a failed attempt",
};

export function statusName(status: AnyStatus): string {
  return NAMES[status] ?? status;
}

export const LIMIT_NAMES: Record<BudgetLimit, string> = {
  usd: "cost limit",
  tokens: "token limit",
  calls: "call limit",
  seconds: "time limit",
  dailyUsd: "daily cap",
};

export function StatusIcon({ status }: { status: AnyStatus }): VNode {
  return <Icon name={ICONS[status]} />;
}

/** `caveat` qualifies the status, and takes the tick from "done". */
export function Status({ status, caveat }: { status: AnyStatus; caveat?: string }): VNode {
  return (
    <span class="status">
      <StatusIcon status={caveat && status === "done" ? "partial" : status} />
      <span>{caveat ? `${status}: ${caveat}` : statusName(status)}</span>
    </span>
  );
}
