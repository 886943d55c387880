-- +goose Up
ALTER TABLE chute_runs ADD COLUMN replay TEXT NOT NULL DEFAULT ''; -- what it sends again, in JSON
ALTER TABLE chute_deliveries ADD COLUMN totals TEXT NOT NULL DEFAULT ''; -- in JSON

-- A daemon is a member until it leaves, or another finds it expired by the database's clock.
CREATE TABLE chute_daemons (
    id      TEXT PRIMARY KEY,
    profile TEXT NOT NULL,                       -- in JSON
    version BIGINT NOT NULL DEFAULT 0,           -- grows with each new profile
    expires TIMESTAMPTZ NOT NULL
);

-- A lease gives one daemon a trigger, a flow's runs, a lane or a chore.
CREATE TABLE chute_leases (
    name   TEXT PRIMARY KEY,
    holder TEXT NOT NULL REFERENCES chute_daemons ON DELETE CASCADE,
    epoch  BIGINT GENERATED ALWAYS AS IDENTITY
);
CREATE INDEX chute_leases_holder ON chute_leases (holder);

ALTER TABLE chute_deliveries ADD COLUMN stager TEXT NOT NULL DEFAULT ''; -- the writer whose hidden files count
CREATE INDEX chute_deliveries_pending ON chute_deliveries (queue, destination) WHERE state = 'pending';
ALTER TABLE chute_runs ADD COLUMN finishes BIGINT NOT NULL DEFAULT 0; -- it numbers the receipts
