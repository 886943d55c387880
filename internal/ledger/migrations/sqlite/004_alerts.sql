-- +goose Up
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
