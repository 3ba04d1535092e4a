export const SEVERITIES = ["critical", "high", "medium", "low"] as const;

/** A fault that a review reports. */
export interface Finding {
  /** From the project's folder. */
  file: string;
  /** 0 if the reviewer named none. */
  line: number;
  severity: (typeof SEVERITIES)[number];
  title: string;
  detail: string;
  /** The run itself ran `command`, and saw what a verifier had said that it would print. */
  confirmed: boolean;
  /** Shows the fault, when run in the project's folder. */
  command?: string;
  /** A few lines of what that printed. */
  output?: string;
  /** The workers that reported it. */
  foundBy?: string[];
  /** Why it is not confirmed. */
  doubt?: string;
}
