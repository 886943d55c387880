-- +goose Up
-- The partners of a run that no delivery may name, as of a failed file.
CREATE TABLE chute_run_partners (
    run         BIGINT NOT NULL,
    partner_key TEXT NOT NULL,
    PRIMARY KEY (run, partner_key)
);

-- A block is 4,096 runs in a row. Those up to the highest here are in the search index.
CREATE TABLE chute_blocks (
    block    BIGINT PRIMARY KEY,
    earliest BIGINT NOT NULL,                    -- of the times when its runs were taken
    latest   BIGINT NOT NULL,
    pruned   BOOLEAN NOT NULL DEFAULT FALSE      -- runs have gone since it was indexed
);

-- Which of a block's runs have each of the terms that hash to a bucket.
CREATE TABLE chute_terms (
    bucket   BIGINT NOT NULL,
    block    BIGINT NOT NULL,
    postings BYTEA NOT NULL,
    PRIMARY KEY (bucket, block)
);
CREATE INDEX chute_terms_block ON chute_terms (block);

-- The runs that are at rest, by the quarter of an hour since 1970 in which they were taken. Slot -1 has all.
CREATE TABLE chute_activity (
    slot              BIGINT PRIMARY KEY,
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
);

ALTER TABLE chute_definitions ADD COLUMN pinned BIGINT NOT NULL DEFAULT 0; -- when a daemon last said that it uses them

CREATE INDEX chute_runs_refused ON chute_runs (flow) WHERE state <> 'done' AND original LIKE '%"refusal":{%';
