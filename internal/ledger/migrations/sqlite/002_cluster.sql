-- +goose Up
ALTER TABLE chute_runs ADD COLUMN replay TEXT NOT NULL DEFAULT ''; -- what it sends again, in JSON
ALTER TABLE chute_deliveries ADD COLUMN totals TEXT NOT NULL DEFAULT ''; -- in JSON

ALTER TABLE chute_deliveries ADD COLUMN stager TEXT NOT NULL DEFAULT ''; -- the writer whose hidden files count
ALTER TABLE chute_runs ADD COLUMN finishes BIGINT NOT NULL DEFAULT 0; -- it numbers the receipts
