-- The tables that version 5 adds to schema.sql. They hold the reports and tests that this user has
-- forgotten for the whole team, so that `sync` can push that decision. Also since version 5, a
-- report that `sync` pulled without its details has no row in `timings`.

CREATE TABLE team_forgotten_reports (hash BLOB PRIMARY KEY, until INTEGER NOT NULL) STRICT, WITHOUT ROWID;
CREATE TABLE team_forgotten_tests (
    suite TEXT NOT NULL, classname TEXT NOT NULL, name TEXT NOT NULL, package TEXT NOT NULL,
    until INTEGER NOT NULL,
    PRIMARY KEY (suite, classname, name, package)
) STRICT, WITHOUT ROWID;
