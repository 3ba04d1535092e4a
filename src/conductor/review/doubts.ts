import type { Finding } from "../../domain/finding.ts";

/** How each reason for which a finding is not confirmed begins. */
export const DOUBT = {
  location: "Bad location:",
  unrunnable: "Cannot be run:",
  untried: "Not tried:",
  unshown: "Not reproduced:",
} as const;

/** Whether a verifier may yet confirm it. */
export function isUntried({ doubt }: Finding): boolean {
  return doubt?.startsWith(DOUBT.untried) === true;
}
