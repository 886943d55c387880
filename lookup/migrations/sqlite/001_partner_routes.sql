-- +goose Up
CREATE TABLE partner_routes (
    flow          TEXT NOT NULL,
    partner_id    TEXT NOT NULL,
    name          TEXT NOT NULL DEFAULT 'main',
    condition     TEXT,
    mapping       TEXT,
    target_schema TEXT,
    queue         TEXT,
    destination   TEXT,
    vars          TEXT,
    enabled       BOOLEAN NOT NULL DEFAULT TRUE,
    source_schema TEXT,
    PRIMARY KEY (flow, partner_id, name)
);
CREATE UNIQUE INDEX partner_routes_one_spelling ON partner_routes (flow, lower(trim(partner_id)), name);

-- Every edit, plain SQL too, changes the revision, so one small read shows whether cached routes still hold.
CREATE TABLE chute_routes_revision (revision INTEGER NOT NULL);
INSERT INTO chute_routes_revision VALUES (0);

-- +goose StatementBegin
CREATE TRIGGER partner_routes_inserted AFTER INSERT ON partner_routes
BEGIN UPDATE chute_routes_revision SET revision = revision + 1; END;
CREATE TRIGGER partner_routes_updated AFTER UPDATE ON partner_routes
BEGIN UPDATE chute_routes_revision SET revision = revision + 1; END;
CREATE TRIGGER partner_routes_deleted AFTER DELETE ON partner_routes
BEGIN UPDATE chute_routes_revision SET revision = revision + 1; END;
-- +goose StatementEnd
