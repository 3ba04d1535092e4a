/**
 * `PRAGMA user_version` counts how many of these a file has had. What a released one makes never changes: add another.
 * `store` is the name under which the file is attached.
 */
export const MIGRATIONS = [
  `CREATE TABLE store.runs (
     seq INTEGER PRIMARY KEY AUTOINCREMENT,
     id TEXT NOT NULL UNIQUE,
     started_at TEXT NOT NULL,
     title TEXT NOT NULL,
     status TEXT NOT NULL,
     usage TEXT NOT NULL,
     request_key TEXT,
     delivered INTEGER NOT NULL DEFAULT 0,
     owner TEXT,
     cancel_asked INTEGER NOT NULL DEFAULT 0
   );
   CREATE INDEX store.runs_by_key ON runs (request_key) WHERE request_key IS NOT NULL;
   CREATE INDEX store.runs_by_owner ON runs (owner) WHERE owner IS NOT NULL;
   CREATE TABLE store.journal (seq INTEGER PRIMARY KEY, run INTEGER NOT NULL, events TEXT NOT NULL);
   CREATE INDEX store.journal_by_run ON journal (run);
   CREATE TABLE store.leases (owner TEXT PRIMARY KEY, host TEXT NOT NULL, pid INTEGER NOT NULL, expires_at INTEGER NOT NULL);
   CREATE TABLE store.spending (day TEXT PRIMARY KEY, usd REAL NOT NULL);`,

  `ALTER TABLE store.runs ADD COLUMN interrupt_at INTEGER;
   CREATE TABLE store.texts (seq INTEGER PRIMARY KEY, digest TEXT NOT NULL UNIQUE, json TEXT NOT NULL);
   CREATE TABLE store.text_uses (text INTEGER NOT NULL, run INTEGER NOT NULL, PRIMARY KEY (text, run)) WITHOUT ROWID;`,

  // The version of the store in whose form a row holds its events.
  "ALTER TABLE store.journal ADD COLUMN format INTEGER NOT NULL DEFAULT 2",

  // A person's rating, and the step that had written the answer. Whether a follow-up went without a failed check.
  `ALTER TABLE store.runs ADD COLUMN rated_right INTEGER;
   ALTER TABLE store.runs ADD COLUMN rated_step TEXT;
   ALTER TABLE store.runs ADD COLUMN dropped_check INTEGER NOT NULL DEFAULT 0;`,
];
