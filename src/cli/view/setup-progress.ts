import type { SetupProgress } from "../../model/provider.ts";
import { percentDone } from "../../text/format.ts";
import { printable } from "../../text/printable.ts";
import { say } from "../terminal.ts";
import { aboveLive, canRedraw, showLive } from "./live-area.ts";

const BAR_WIDTH = 20;

export function progressBar(share: number): string {
  const filled = Math.round(Math.min(1, share) * BAR_WIDTH);
  return `${"█".repeat(filled)}${"░".repeat(BAR_WIDTH - filled)}`;
}

/** Shows downloads and conversions: a bar on a terminal, and otherwise a line for each quarter. */
export function showSetupProgress(): (progress: SetupProgress) => void {
  const shown = new Map<string, number>();
  return ({ label, done, total, failed }) => {
    if (failed) return canRedraw ? showLive(label, []) : undefined;
    const percent = percentDone(done, total);
    const stage = canRedraw ? percent : Math.floor(percent / 25);
    if (shown.get(label) === stage) return;
    shown.set(label, stage);
    if (canRedraw)
      showLive(label, percent < 100 ? [`${progressBar(percent / 100)} ${percent}% ${printable(label)}`] : []);
    if (!canRedraw || percent === 100) aboveLive(() => say(`${label}: ${percent}%`));
  };
}
