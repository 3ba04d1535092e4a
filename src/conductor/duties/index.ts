import type { DutyName } from "../../domain/plan.ts";
import type { Duty } from "../duty.ts";

export const DUTIES: Record<DutyName, () => Promise<Duty>> = {
  judge: async () => (await import("./judge.ts")).judge,
  review: async () => (await import("./review.ts")).review,
  read: async () => (await import("./divided.ts")).read,
  merge: async () => (await import("./divided.ts")).merge,
  verify: async () => (await import("./verify.ts")).verify,
};
