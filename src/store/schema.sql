-- The tables that the store has had since version 3. Users keep their stores across upgrades, so
-- any change here needs a new version and a migration. Times are nanoseconds since 1970. A digest
-- is a 64-bit hash of a row's content, which is used to find an equal row.

-- One row for each recent write. A process remembers the last row that it has read, and next time
-- reads only the tests and reports with higher ids. The random token lets it notice that the store
-- has been replaced by another one.
CREATE TABLE changes (
    number INTEGER PRIMARY KEY, token INTEGER NOT NULL,
    last_case INTEGER NOT NULL, last_report INTEGER NOT NULL,
    last_forgetting INTEGER NOT NULL, sources_checked INTEGER NOT NULL
) STRICT;
INSERT INTO changes VALUES (0, random(), 0, 0, 0, 0);

CREATE TABLE removals (
    change INTEGER NOT NULL REFERENCES changes ON DELETE CASCADE DEFERRABLE INITIALLY DEFERRED,
    kind TEXT NOT NULL, id INTEGER NOT NULL,
    PRIMARY KEY (change, kind, id)
) STRICT, WITHOUT ROWID;

-- A case is a test together with its details, such as a variant or a file. Tests and cases share
-- one series of ids, so that a test without details needs no row in `cases`.
CREATE TABLE tests (
    id INTEGER PRIMARY KEY, digest INTEGER NOT NULL UNIQUE,
    suite TEXT NOT NULL, classname TEXT NOT NULL, name TEXT NOT NULL
) STRICT;

CREATE TABLE cases (
    id INTEGER PRIMARY KEY, digest INTEGER NOT NULL UNIQUE, test INTEGER NOT NULL REFERENCES tests,
    variant TEXT, file TEXT, line INTEGER, has_duplicate_name INTEGER NOT NULL, repeat INTEGER NOT NULL
) STRICT;
CREATE INDEX cases_by_test ON cases (test);

-- The cases that a report contains. Reports with the same cases share one set. A set takes the id
-- of the first report that had it, and its cases are packed in that report's order.
CREATE TABLE sets (id INTEGER PRIMARY KEY, digest INTEGER NOT NULL UNIQUE, cases BLOB NOT NULL) STRICT;

CREATE TABLE runs (
    id INTEGER PRIMARY KEY, purpose TEXT NOT NULL, started INTEGER NOT NULL, ended INTEGER,
    commit_id TEXT, branch TEXT, tree BLOB, is_tree_tentative INTEGER NOT NULL,
    variant TEXT, ci_id TEXT, job TEXT, host TEXT, runner TEXT,
    has_finished INTEGER, command TEXT, folder TEXT, unknown_fields TEXT
) STRICT;

CREATE TABLE reports (
    id INTEGER PRIMARY KEY, run INTEGER NOT NULL REFERENCES runs, test_set INTEGER NOT NULL REFERENCES sets,
    hash BLOB NOT NULL, source TEXT NOT NULL, path TEXT NOT NULL, member TEXT, package TEXT NOT NULL,
    seen INTEGER NOT NULL, timestamp TEXT
) STRICT;
CREATE INDEX reports_by_run ON reports (run);
CREATE INDEX reports_by_set ON reports (test_set);
CREATE INDEX reports_by_hash ON reports (hash, path);
CREATE INDEX reports_by_place ON reports (path, member, seen);

-- Packed lists of the order of the cases, the worker of each case and the milliseconds of each
-- attempt. The order is null if it equals the set's. They have a table of their own, because they
-- are not read at startup.
CREATE TABLE timings (
    report INTEGER PRIMARY KEY REFERENCES reports ON DELETE CASCADE, cases BLOB, workers BLOB, millis BLOB
) STRICT;

-- Attempts are stored only for executions that were not plain passes.
CREATE TABLE attempts (
    report INTEGER NOT NULL REFERENCES reports ON DELETE CASCADE, test_case INTEGER NOT NULL,
    number INTEGER NOT NULL, line INTEGER NOT NULL, position INTEGER NOT NULL,
    is_incomplete INTEGER NOT NULL, status TEXT NOT NULL, signature INTEGER, failure INTEGER,
    PRIMARY KEY (report, test_case, number)
) STRICT, WITHOUT ROWID;
CREATE INDEX attempts_by_failure ON attempts (failure) WHERE failure IS NOT NULL;

CREATE TABLE suite_errors (
    report INTEGER NOT NULL REFERENCES reports ON DELETE CASCADE, number INTEGER NOT NULL,
    suite TEXT NOT NULL, line INTEGER NOT NULL, position INTEGER NOT NULL,
    signature INTEGER NOT NULL, failure INTEGER NOT NULL,
    PRIMARY KEY (report, number)
) STRICT, WITHOUT ROWID;
CREATE INDEX suite_errors_by_failure ON suite_errors (failure);

-- If one attempt has several failures, the later ones have the first as their parent. They have no
-- digest or signature of their own.
CREATE TABLE failures (
    id INTEGER PRIMARY KEY, digest INTEGER UNIQUE, signature INTEGER,
    parent INTEGER REFERENCES failures ON DELETE CASCADE,
    type TEXT NOT NULL, message TEXT NOT NULL, text TEXT NOT NULL
) STRICT;
CREATE INDEX failures_by_signature ON failures (signature);
CREATE INDEX failures_by_parent ON failures (parent) WHERE parent IS NOT NULL;

-- A signature's id is its digest. In `frames`, each frame is followed by a newline.
CREATE TABLE signatures (
    id INTEGER PRIMARY KEY, name TEXT NOT NULL, preview TEXT NOT NULL, frames TEXT NOT NULL
) STRICT;

-- The history of each test's definition in the source. When it changes, all the rows of that test
-- are written again under the new change number.
CREATE TABLE definitions (
    change INTEGER NOT NULL, test INTEGER NOT NULL REFERENCES tests ON DELETE CASCADE,
    number INTEGER NOT NULL, package TEXT NOT NULL, at INTEGER NOT NULL,
    path TEXT, edited INTEGER, title INTEGER, neighbours INTEGER, body BLOB,
    PRIMARY KEY (change, test, number)
) STRICT, WITHOUT ROWID;
CREATE INDEX definitions_by_test ON definitions (test);

-- What was forgotten, so that neither a scan nor an import brings it back.
CREATE TABLE forgotten_reports (hash BLOB PRIMARY KEY, until INTEGER NOT NULL) STRICT, WITHOUT ROWID;
CREATE TABLE forgotten_tests (
    suite TEXT NOT NULL, classname TEXT NOT NULL, name TEXT NOT NULL, package TEXT NOT NULL,
    until INTEGER NOT NULL,
    PRIMARY KEY (suite, classname, name, package)
) STRICT, WITHOUT ROWID;

-- The evidence that each register cited when it was last seen on each branch.
CREATE TABLE citations (
    register TEXT NOT NULL, branch TEXT NOT NULL, evidence_id TEXT NOT NULL, expires INTEGER NOT NULL,
    PRIMARY KEY (register, branch, evidence_id)
) STRICT, WITHOUT ROWID;

-- A cache of the reports in each file. It is valid while the file has the same stamp, which stands
-- for its size and times.
CREATE TABLE files (
    path TEXT NOT NULL, number INTEGER NOT NULL, stamp BLOB NOT NULL, member TEXT, hash BLOB NOT NULL,
    PRIMARY KEY (path, number)
) STRICT, WITHOUT ROWID;
