export const SEVERITIES = ["critical", "high", "medium", "low"] as const;

/** A fault that a review reports. */
export interface Finding {
  /** From the project's folder. */
  file: string;
  line: number;
  severity: (typeof SEVERITIES)[number];
  title: string;
  detail: string;
  /** A worker other than its finder reproduced it. */
  confirmed: boolean;
  /** Shows the fault, when run in the project's folder. */
  command?: string;
  /** Why it is not confirmed. */
  doubt?: string;
}
