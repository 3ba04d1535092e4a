// A path alternates rounds and steps, from 1: "2" is the root's second round, "2.3" its third step, and
// "2.3.1" the first round of the conductor nested there. A planner's calls have the path of their round.

/** The round of a step, or the step of a nested round. "" above the root's rounds. */
export function parentPath(path: string): string {
  return path.slice(0, Math.max(0, path.lastIndexOf(".")));
}

/** Whether `path` lies below `ancestor` in the run's tree. */
export function isUnder(path: string, ancestor: string): boolean {
  return ancestor === "" ? path !== "" : path[ancestor.length] === "." && path.startsWith(ancestor);
}

/** As opposed to a round's, at which a planner is asked. */
export function isStepPath(path: string): boolean {
  return path.split(".").length % 2 === 0;
}
