import type { Budget } from "../../src/domain/spec.ts";
import { formatSeconds, formatUsd } from "../../src/text/format.ts";

const compact = new Intl.NumberFormat("en-US", { notation: "compact", maximumFractionDigits: 1 });
export const FORMATS: Record<keyof Budget, (value: number) => string> = {
  usd: formatUsd,
  tokens: (count) => compact.format(count),
  calls: (count) => count.toLocaleString("en-US"),
  seconds: formatSeconds,
};

export function formatLimit(key: keyof Budget, limit: number): string {
  return FORMATS[key](limit).replace(/(\.\d\d)00$|(m)00s$/, "$1$2");
}
