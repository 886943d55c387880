-- +goose Up
-- The one row that says which ledger this is, and whether it can be trusted.
CREATE TABLE chute_lineage (
    id     TEXT NOT NULL,
    pruned TEXT NOT NULL DEFAULT '',             -- the greatest id of a run that was deleted
    behind TEXT NOT NULL DEFAULT '',             -- what showed that it lacks some of the past
    since  BIGINT,                               -- when that was seen
    moved  TEXT NOT NULL DEFAULT ''              -- the database that has taken this one's place
);
INSERT INTO chute_lineage (id) VALUES (right(gen_random_uuid()::text, 12));

-- +goose StatementBegin
CREATE FUNCTION chute_runs_pruned() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE chute_lineage SET pruned = greatest(pruned COLLATE "C", (SELECT max(id COLLATE "C") FROM deleted));
    RETURN NULL;
END
$$;
-- +goose StatementEnd
CREATE TRIGGER chute_runs_pruned AFTER DELETE ON chute_runs REFERENCING OLD TABLE AS deleted
FOR EACH STATEMENT EXECUTE FUNCTION chute_runs_pruned();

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
