/** Why a whole run was stopped from outside or by its clock. */
export class RunStopped extends Error {
  override readonly name = "RunStopped";
  readonly why: "cancelled" | "interrupted" | "deadline";

  constructor(why: RunStopped["why"]) {
    super(why === "deadline" ? "The run's time is up." : `The run was ${why}.`);
    this.why = why;
  }
}
