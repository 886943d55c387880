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
    replay       TEXT NOT NULL DEFAULT '',       -- what it sends again, in JSON
    finishes     BIGINT NOT NULL DEFAULT 0,      -- it numbers the receipts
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
    stage         TEXT NOT NULL DEFAULT '',      -- of a file: staged or published; of a table's: recovered; refused if none of it was taken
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
    totals        TEXT NOT NULL DEFAULT '',      -- in JSON
    stager        TEXT NOT NULL DEFAULT '',      -- the writer whose hidden files count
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
    body TEXT NOT NULL,
    pinned BIGINT NOT NULL DEFAULT 0             -- when a daemon last said that it uses them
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

-- The partners of a run that no delivery may name, as of a failed file.
CREATE TABLE chute_run_partners (
    run         BIGINT NOT NULL,
    partner_key TEXT NOT NULL,
    PRIMARY KEY (run, partner_key)
) WITHOUT ROWID;

-- A block is 4,096 runs in a row. Those up to the highest here are in the search index.
CREATE TABLE chute_blocks (
    block    INTEGER PRIMARY KEY,
    earliest BIGINT NOT NULL,                    -- of the times when its runs were taken
    latest   BIGINT NOT NULL,
    pruned   BOOLEAN NOT NULL DEFAULT FALSE      -- runs have gone since it was indexed
);

-- Which of a block's runs have each of the terms that hash to a bucket.
CREATE TABLE chute_terms (
    bucket   BIGINT NOT NULL,
    block    BIGINT NOT NULL,
    postings BLOB NOT NULL,
    PRIMARY KEY (bucket, block)
);
CREATE INDEX chute_terms_block ON chute_terms (block);

-- The runs that are at rest, by the quarter of an hour since 1970 in which they were taken. Slot -1 has all.
CREATE TABLE chute_activity (
    slot              INTEGER PRIMARY KEY,
    done_files        BIGINT NOT NULL,
    done_records      BIGINT NOT NULL,
    held_files        BIGINT NOT NULL,
    held_records      BIGINT NOT NULL,
    failed_files      BIGINT NOT NULL,
    failed_records    BIGINT NOT NULL,
    duplicate_files   BIGINT NOT NULL,
    duplicate_records BIGINT NOT NULL,
    dismissed_files   BIGINT NOT NULL,
    dismissed_records BIGINT NOT NULL
);

-- What pruned runs had in the archive's folder, until it is removed or found to be shared.
CREATE TABLE chute_leftovers (
    kind   TEXT NOT NULL,                        -- volume or report
    name   TEXT NOT NULL,
    taken  BIGINT NOT NULL,                      -- the last time that a pruned run was taken into a volume
    marked BIGINT NOT NULL,
    PRIMARY KEY (kind, name)
) WITHOUT ROWID;

CREATE INDEX chute_runs_refused ON chute_runs (flow) WHERE state <> 'done' AND original LIKE '%"refusal":{%';

-- The receipts that one transaction made for one flow, until they are in their stream.
CREATE TABLE chute_outbox (
    seq   INTEGER PRIMARY KEY AUTOINCREMENT,
    flow  TEXT NOT NULL,
    items BIGINT NOT NULL,
    body  TEXT NOT NULL                          -- a line for each: its id, a space, and its JSON
);
CREATE INDEX chute_outbox_flow ON chute_outbox (flow, seq);

-- The message of a flow's subject up to which the outbox has been emptied.
CREATE TABLE chute_receipt_marks (
    flow     TEXT PRIMARY KEY,
    sequence BIGINT NOT NULL,
    message  TEXT NOT NULL                       -- its Chute-Id
);

-- An alert is here while it is open.
CREATE TABLE chute_alerts (
    kind      TEXT NOT NULL,
    subject   TEXT NOT NULL,
    id        TEXT NOT NULL,
    flow      TEXT NOT NULL,
    partner   TEXT NOT NULL,
    file      TEXT NOT NULL,
    message   TEXT NOT NULL,
    since     BIGINT NOT NULL,
    sightings BIGINT NOT NULL DEFAULT 0,         -- grows while any daemon still sees an outage
    PRIMARY KEY (kind, subject)
);

-- The alerts that one transaction opened or ended, until every webhook has been told.
CREATE TABLE chute_events (
    seq   INTEGER PRIMARY KEY AUTOINCREMENT,
    made  BIGINT NOT NULL,
    items BIGINT NOT NULL,
    body  TEXT NOT NULL                          -- in JSON
);

CREATE TABLE chute_webhooks (
    hash    TEXT PRIMARY KEY,                    -- of its URL, which is a secret
    told    BIGINT NOT NULL,                     -- the last seq of chute_events that it has had
    sending BIGINT NOT NULL                      -- the last in the notification that is under way
);

-- How far each item of `expect` has been judged.
CREATE TABLE chute_deadlines (
    subject TEXT PRIMARY KEY,
    judged  BIGINT NOT NULL,
    opened  BIGINT NOT NULL,                     -- files taken later than this still count
    missed  BIGINT NOT NULL                      -- deadlines in a row
);

-- The one row that says which ledger this is, and whether it can be trusted.
CREATE TABLE chute_lineage (
    id     TEXT NOT NULL,
    pruned TEXT NOT NULL DEFAULT '',             -- the greatest id of a run that was deleted
    rested TEXT NOT NULL DEFAULT '',             -- the greatest id of a life that was deleted
    behind TEXT NOT NULL DEFAULT '',             -- what showed that it lacks some of the past
    since  BIGINT,                               -- when that was seen, or else when it was last recovered
    moved  TEXT NOT NULL DEFAULT ''              -- the database that has taken this one's place
);
INSERT INTO chute_lineage (id) VALUES (lower(hex(randomblob(6))));

-- +goose StatementBegin
CREATE TRIGGER chute_runs_pruned AFTER DELETE ON chute_runs
BEGIN UPDATE chute_lineage SET pruned = old.id WHERE pruned < old.id; END;
-- +goose StatementEnd

-- How many steps each process has recorded. The archive has a copy of the count.
CREATE TABLE chute_lives (
    id      TEXT PRIMARY KEY,
    steps   BIGINT NOT NULL,
    stepped BIGINT NOT NULL                      -- when it took the last
);

-- Up to here, a recovery has dealt with a stream's messages that the ledger does not know.
CREATE TABLE chute_recovered (
    store    TEXT PRIMARY KEY,
    sequence BIGINT NOT NULL
);

-- A file that may have been sent by a run that the ledger has lost. It is held if it comes again.
CREATE TABLE chute_suspects (
    sha256 TEXT NOT NULL,                        -- or empty, if only its name is known
    file   TEXT NOT NULL,                        -- or empty, if its hash is known
    reason TEXT NOT NULL,
    until  BIGINT NOT NULL,
    PRIMARY KEY (sha256, file, reason)
);
