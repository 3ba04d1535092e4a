/**
 * What stored keys hold in place of the package's version, so that an upgrade alone discards no work. Change one only
 * when its code would give other results. They began as the version that releases 0.1.0 and 0.2.0 both wrote.
 */
export const REVISIONS = {
  /** A change pays for the planned methods' runs again, and gives a job with no folder a new one. */
  planning: "0.1.0",
  /** A change grades the kept answers again. A judge's rulings stand. */
  grading: "0.5.0",
  /** A change starts an unfinished training over. */
  training: "0.1.0",
  /** A change starts the search for a prompt over. Its runs are kept. */
  promptTraining: "0.5.0",
};
