-- +goose Up
-- Times are microseconds since 1970, and NULL for never.

-- A run is one file.
CREATE TABLE chute_runs (
    seq          INTEGER PRIMARY KEY AUTOINCREMENT, -- the order of taking
    id           TEXT NOT NULL UNIQUE,
    flow         TEXT NOT NULL,
    partner      TEXT NOT NULL,                  -- as the trigger named it, or empty
    folder       TEXT NOT NULL,
    file         TEXT NOT NULL,
    size         BIGINT NOT NULL,
    modified     BIGINT,
    sha256       TEXT NOT NULL,
    location     TEXT NOT NULL,                  -- in the archive
    again        BOOLEAN NOT NULL,               -- a kept file, listed ever since it was taken before
    started      BIGINT NOT NULL,
    original     TEXT NOT NULL DEFAULT '',       -- the wrapped file that it came in, in JSON
    zip          TEXT NOT NULL DEFAULT '',       -- the id of the first run, where one file gave several
    member       TEXT NOT NULL DEFAULT '',       -- its name in a zip, with folders
    todo         BOOLEAN NOT NULL DEFAULT TRUE,  -- it waits to be prepared
    version      BIGINT NOT NULL DEFAULT 0,      -- grows whenever a preparation in progress becomes stale
    start_record BIGINT NOT NULL DEFAULT 0,      -- as a retry gave it; 0 leaves it to `grown`
    pending      BIGINT NOT NULL DEFAULT 0,      -- deliveries
    outcome      TEXT NOT NULL DEFAULT 'done',   -- its state once nothing is to do or pending
    state        TEXT NOT NULL DEFAULT 'working',
    finished     BIGINT,
    schema_name  TEXT NOT NULL DEFAULT '',
    records      BIGINT NOT NULL DEFAULT 0,
    rejected     BIGINT NOT NULL DEFAULT 0,
    faults       BIGINT NOT NULL DEFAULT 0,      -- in its error report
    error        TEXT NOT NULL DEFAULT '',
    CHECK (state = CASE WHEN todo OR pending > 0 THEN 'working' ELSE outcome END)
);
CREATE INDEX chute_runs_todo ON chute_runs (flow, seq) WHERE todo;
CREATE INDEX chute_runs_not_done ON chute_runs (state, seq) WHERE state <> 'done';
CREATE INDEX chute_runs_zip ON chute_runs (zip, member) WHERE zip <> '';
CREATE INDEX chute_runs_namesakes ON chute_runs (flow, file, folder, seq);

-- A delivery is one run, partner and route.
CREATE TABLE chute_deliveries (
    place         INTEGER PRIMARY KEY AUTOINCREMENT, -- the order of sending
    run           BIGINT NOT NULL,
    number        BIGINT NOT NULL,
    state         TEXT NOT NULL,
    partner_key   TEXT NOT NULL,
    partner       TEXT NOT NULL,
    route         TEXT NOT NULL,                 -- its row as it was, in JSON
    definitions   TEXT NOT NULL,
    start_record  BIGINT NOT NULL,
    in_order      BOOLEAN NOT NULL,              -- its flow's order was strict
    mapping       TEXT NOT NULL,
    target_schema TEXT NOT NULL,
    queue         TEXT NOT NULL,
    destination   TEXT NOT NULL,                 -- instead of a queue
    of_errors     BOOLEAN NOT NULL,              -- it carries the route's error records
    file_name     TEXT NOT NULL,                 -- below a folder destination
    table_pin     TEXT NOT NULL,                 -- a table's structure, in chute_definitions
    missed        BIGINT NOT NULL DEFAULT 0,     -- updates that found no row; they count as rejected
    stage         TEXT NOT NULL DEFAULT '',      -- of a file: staged or published; refused if none of it was taken
    read_count    BIGINT NOT NULL,
    filtered      BIGINT NOT NULL,
    rejected      BIGINT NOT NULL,
    written       BIGINT NOT NULL,
    messages      BIGINT NOT NULL,
    hash          TEXT NOT NULL,
    floor_store   TEXT NOT NULL,                 -- the stream before the delivery was placed
    floor_seq     BIGINT NOT NULL,
    store         TEXT NOT NULL DEFAULT '',      -- where it went
    first_seq     BIGINT NOT NULL DEFAULT 0,
    last_seq      BIGINT NOT NULL DEFAULT 0,
    UNIQUE (run, number)
);
CREATE INDEX chute_deliveries_queue ON chute_deliveries (queue, state, destination, place) WHERE messages > 0;

-- A hold keeps one partner's share of a run back.
CREATE TABLE chute_holds (
    run         BIGINT NOT NULL,
    partner_key TEXT NOT NULL,
    flow        TEXT NOT NULL,
    partner     TEXT NOT NULL,
    kind        TEXT NOT NULL,
    reason      TEXT NOT NULL,
    records     BIGINT NOT NULL,
    fingerprint TEXT NOT NULL,                   -- of the routes and definitions, or the other run, that caused it
    released    BOOLEAN NOT NULL DEFAULT FALSE,
    PRIMARY KEY (run, partner_key)
);
CREATE INDEX chute_holds_partner ON chute_holds (flow, partner_key, run);
CREATE INDEX chute_holds_causes ON chute_holds (flow, partner_key, kind, fingerprint, partner) WHERE NOT released;

-- A claim says which run has these bytes for a partner.
CREATE TABLE chute_claims (
    flow        TEXT NOT NULL,
    sha256      TEXT NOT NULL,
    partner_key TEXT NOT NULL,
    run         BIGINT NOT NULL,
    claimed     BIGINT NOT NULL,
    PRIMARY KEY (flow, sha256, partner_key)
) WITHOUT ROWID;

CREATE TABLE chute_definitions (
    hash TEXT PRIMARY KEY,
    body TEXT NOT NULL
);

-- A trigger is here once it has listed its folder.
CREATE TABLE chute_triggers (
    flow        TEXT NOT NULL,
    trigger_key TEXT NOT NULL,
    PRIMARY KEY (flow, trigger_key)
);

-- What a trigger remembers of files that are still in its folder.
CREATE TABLE chute_known_files (
    flow        TEXT NOT NULL,
    trigger_key TEXT NOT NULL,
    path        BLOB NOT NULL,
    state       TEXT NOT NULL,
    PRIMARY KEY (flow, trigger_key, path)
) WITHOUT ROWID;
