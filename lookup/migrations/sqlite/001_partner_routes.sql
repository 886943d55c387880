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
    PRIMARY KEY (partner_id, flow, name) -- with flow first, SQLite would read all of a flow's rows for each edit
);
CREATE UNIQUE INDEX partner_routes_one_spelling ON partner_routes (flow, lower(trim(partner_id)), name);

-- Every edit, plain SQL too, changes the revision, so one small read shows whether cached routes still hold.
CREATE TABLE chute_routes_revision (
    revision  INTEGER NOT NULL,
    author    TEXT NOT NULL DEFAULT '', -- set only inside chute's own transactions, so no other sees it
    displaced TEXT                      -- the row in a new one's way, as SQLite's OR REPLACE deletes it without a trigger
);
INSERT INTO chute_routes_revision (revision) VALUES (0);

-- +goose StatementBegin
CREATE TRIGGER partner_routes_inserted AFTER INSERT ON partner_routes
BEGIN UPDATE chute_routes_revision SET revision = revision + 1; END;
CREATE TRIGGER partner_routes_updated AFTER UPDATE ON partner_routes
BEGIN UPDATE chute_routes_revision SET revision = revision + 1; END;
CREATE TRIGGER partner_routes_deleted AFTER DELETE ON partner_routes
BEGIN UPDATE chute_routes_revision SET revision = revision + 1; END;
-- +goose StatementEnd

-- Every change to a row of partner_routes, by whatever means.
CREATE TABLE chute_routes_history (
    id            INTEGER PRIMARY KEY AUTOINCREMENT,
    changed       BIGINT NOT NULL,               -- microseconds since 1970, by the database's clock
    author        TEXT NOT NULL,                 -- as chute knows them; empty for plain SQL
    database_user TEXT NOT NULL,
    old_row       TEXT,                          -- in JSON; NULL for a new route
    new_row       TEXT                           -- NULL for a deleted one
);

-- +goose StatementBegin
CREATE TRIGGER partner_routes_inserting BEFORE INSERT ON partner_routes BEGIN
    UPDATE chute_routes_revision SET displaced = (
        SELECT json_object('flow', CAST(flow AS TEXT), 'partner_id', CAST(partner_id AS TEXT), 'name', CAST(name AS TEXT),
            'condition', CAST(condition AS TEXT), 'mapping', CAST(mapping AS TEXT), 'target_schema', CAST(target_schema AS TEXT),
            'queue', CAST(queue AS TEXT), 'destination', CAST(destination AS TEXT), 'vars', CAST(vars AS TEXT),
            'enabled', CAST(enabled AS TEXT), 'source_schema', CAST(source_schema AS TEXT))
        FROM partner_routes WHERE flow = NEW.flow AND lower(trim(partner_id)) = lower(trim(NEW.partner_id)) AND name = NEW.name);
END;
CREATE TRIGGER partner_routes_updating BEFORE UPDATE ON partner_routes BEGIN
    UPDATE chute_routes_revision SET displaced = (
        SELECT json_object('flow', CAST(flow AS TEXT), 'partner_id', CAST(partner_id AS TEXT), 'name', CAST(name AS TEXT),
            'condition', CAST(condition AS TEXT), 'mapping', CAST(mapping AS TEXT), 'target_schema', CAST(target_schema AS TEXT),
            'queue', CAST(queue AS TEXT), 'destination', CAST(destination AS TEXT), 'vars', CAST(vars AS TEXT),
            'enabled', CAST(enabled AS TEXT), 'source_schema', CAST(source_schema AS TEXT))
        FROM partner_routes WHERE flow = NEW.flow AND lower(trim(partner_id)) = lower(trim(NEW.partner_id)) AND name = NEW.name AND rowid <> OLD.rowid);
END;

CREATE TRIGGER partner_routes_insert_recorded AFTER INSERT ON partner_routes BEGIN
    INSERT INTO chute_routes_history (changed, author, database_user, old_row, new_row)
        SELECT CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER) * 1000, author, '', displaced, new_row
        FROM chute_routes_revision, (SELECT
            json_object('flow', CAST(NEW.flow AS TEXT), 'partner_id', CAST(NEW.partner_id AS TEXT), 'name', CAST(NEW.name AS TEXT),
            'condition', CAST(NEW.condition AS TEXT), 'mapping', CAST(NEW.mapping AS TEXT), 'target_schema', CAST(NEW.target_schema AS TEXT),
            'queue', CAST(NEW.queue AS TEXT), 'destination', CAST(NEW.destination AS TEXT), 'vars', CAST(NEW.vars AS TEXT),
            'enabled', CAST(NEW.enabled AS TEXT), 'source_schema', CAST(NEW.source_schema AS TEXT)) AS new_row)
        WHERE displaced IS NOT new_row;
END;
CREATE TRIGGER partner_routes_update_recorded AFTER UPDATE ON partner_routes BEGIN
    INSERT INTO chute_routes_history (changed, author, database_user, old_row, new_row)
        SELECT CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER) * 1000, author, '', old_row, new_row
        FROM chute_routes_revision, (SELECT displaced AS old_row, NULL AS new_row FROM chute_routes_revision UNION ALL SELECT
            json_object('flow', CAST(OLD.flow AS TEXT), 'partner_id', CAST(OLD.partner_id AS TEXT), 'name', CAST(OLD.name AS TEXT),
            'condition', CAST(OLD.condition AS TEXT), 'mapping', CAST(OLD.mapping AS TEXT), 'target_schema', CAST(OLD.target_schema AS TEXT),
            'queue', CAST(OLD.queue AS TEXT), 'destination', CAST(OLD.destination AS TEXT), 'vars', CAST(OLD.vars AS TEXT),
            'enabled', CAST(OLD.enabled AS TEXT), 'source_schema', CAST(OLD.source_schema AS TEXT)),
            json_object('flow', CAST(NEW.flow AS TEXT), 'partner_id', CAST(NEW.partner_id AS TEXT), 'name', CAST(NEW.name AS TEXT),
            'condition', CAST(NEW.condition AS TEXT), 'mapping', CAST(NEW.mapping AS TEXT), 'target_schema', CAST(NEW.target_schema AS TEXT),
            'queue', CAST(NEW.queue AS TEXT), 'destination', CAST(NEW.destination AS TEXT), 'vars', CAST(NEW.vars AS TEXT),
            'enabled', CAST(NEW.enabled AS TEXT), 'source_schema', CAST(NEW.source_schema AS TEXT)))
        WHERE old_row IS NOT new_row;
END;
CREATE TRIGGER partner_routes_delete_recorded AFTER DELETE ON partner_routes BEGIN
    INSERT INTO chute_routes_history (changed, author, database_user, old_row, new_row)
        SELECT CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER) * 1000, author, '',
            json_object('flow', CAST(OLD.flow AS TEXT), 'partner_id', CAST(OLD.partner_id AS TEXT), 'name', CAST(OLD.name AS TEXT),
            'condition', CAST(OLD.condition AS TEXT), 'mapping', CAST(OLD.mapping AS TEXT), 'target_schema', CAST(OLD.target_schema AS TEXT),
            'queue', CAST(OLD.queue AS TEXT), 'destination', CAST(OLD.destination AS TEXT), 'vars', CAST(OLD.vars AS TEXT),
            'enabled', CAST(OLD.enabled AS TEXT), 'source_schema', CAST(OLD.source_schema AS TEXT)), NULL
        FROM chute_routes_revision;
END;
-- +goose StatementEnd
