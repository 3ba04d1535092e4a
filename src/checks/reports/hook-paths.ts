/** As the command sees them. */
export interface HookPaths {
  /** Names of files are from here. */
  readonly project: string;
  /** Each runner adds a file, whose name sorts by the time of its start and ends in its format. */
  readonly reports: string;
  /** Our part of PATH. */
  readonly bin: string;
  /** Our part of PYTHONPATH. */
  readonly python: string;
  /** Our part of NODE_OPTIONS. */
  readonly preload: string;
}
