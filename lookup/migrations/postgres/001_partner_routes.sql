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
CREATE TABLE chute_routes_revision (revision BIGINT NOT NULL);
INSERT INTO chute_routes_revision VALUES (0);

-- It runs as its owner, so that those who edit routes need rights on partner_routes alone.
-- +goose StatementBegin
CREATE FUNCTION chute_routes_changed() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    EXECUTE format('UPDATE %I.chute_routes_revision SET revision = revision + 1', TG_TABLE_SCHEMA);
    RETURN NULL;
END
$$;
-- +goose StatementEnd
CREATE TRIGGER partner_routes_changed AFTER INSERT OR UPDATE OR DELETE OR TRUNCATE ON partner_routes
FOR EACH STATEMENT EXECUTE FUNCTION chute_routes_changed();
