-- The tables that version 4 adds to schema.sql, for the conclusions of `investigate` and `verify`.
-- They name tests by key and not by id, because a culprit may not appear in any stored report.

CREATE TABLE diagnoses (
    id INTEGER PRIMARY KEY,
    suite TEXT NOT NULL, classname TEXT NOT NULL, name TEXT NOT NULL, package TEXT NOT NULL,
    fix_verified INTEGER, fix_runs INTEGER,
    UNIQUE (suite, classname, name, package)
) STRICT;

CREATE TABLE causes (
    diagnosis INTEGER PRIMARY KEY REFERENCES diagnoses ON DELETE CASCADE,
    kind TEXT NOT NULL, found INTEGER NOT NULL, reproduce TEXT NOT NULL, body INTEGER,
    command TEXT NOT NULL, folder TEXT NOT NULL
) STRICT;

CREATE TABLE culprits (
    cause INTEGER NOT NULL REFERENCES causes ON DELETE CASCADE, number INTEGER NOT NULL,
    suite TEXT NOT NULL, classname TEXT NOT NULL, name TEXT NOT NULL,
    is_file INTEGER NOT NULL, path TEXT, body INTEGER,
    PRIMARY KEY (cause, number)
) STRICT, WITHOUT ROWID;

-- The experiment that shows the failure, and its control.
CREATE TABLE measurements (
    cause INTEGER NOT NULL REFERENCES causes ON DELETE CASCADE, is_control INTEGER NOT NULL,
    failed INTEGER NOT NULL, runs INTEGER NOT NULL,
    time_zone TEXT, hash_seed INTEGER, shuffle_seed INTEGER,
    is_busy INTEGER NOT NULL, is_parallel INTEGER NOT NULL,
    PRIMARY KEY (cause, is_control)
) STRICT, WITHOUT ROWID;
