-- A run, and the committed end of its journal. A key is never used twice.
CREATE TABLE runs (
    key        INTEGER PRIMARY KEY AUTOINCREMENT,
    run_id     TEXT    NOT NULL,
    created_at INTEGER NOT NULL,
    epoch      INTEGER NOT NULL,  -- of its owner: a commit under another epoch is refused
    entries    INTEGER NOT NULL,
    head       BLOB    NOT NULL,
    sealed     INTEGER NOT NULL,
    deleted    INTEGER NOT NULL DEFAULT 0  -- it stays until its entries and facts are purged
);
CREATE INDEX deleted_runs ON runs (key) WHERE deleted;

-- Run ids and aliases share one name space.
CREATE TABLE names (
    name TEXT    PRIMARY KEY,
    run  INTEGER NOT NULL
) WITHOUT ROWID;
CREATE INDEX names_by_run ON names (run);

-- Each entry's canonical bytes. Rows lie in arrival order, so runs that are busy at the same time
-- share the pages that a commit has to sync.
CREATE TABLE entries (
    run  INTEGER NOT NULL,
    seq  INTEGER NOT NULL,
    body TEXT    NOT NULL
);
CREATE UNIQUE INDEX entries_by_run ON entries (run, seq);

-- What a run keeps outside its journal. journal/facts.h lists the kinds.
CREATE TABLE facts (
    run    INTEGER NOT NULL,
    kind   TEXT    NOT NULL,
    name   TEXT    NOT NULL,
    number INTEGER NOT NULL,
    value  BLOB    NOT NULL
);
CREATE UNIQUE INDEX facts_by_run ON facts (run, kind, name, number);
CREATE INDEX tokens ON facts (name) WHERE kind = 'token';
CREATE INDEX watchdogs ON facts (run) WHERE kind = 'watchdog';
