package sqldb

import (
	"context"

	"github.com/gofrs/flock"
)

// Seat is the lock of the one daemon that may use an SQLite file.
func (db *DB) Seat() *flock.Flock { return flock.New(db.Address.target + ".seat") }

// takeTurn waits for the lock that all writers in PostgreSQL share. The server takes it back from one that freezes.
const takeTurn = `SELECT set_config('idle_in_transaction_session_timeout', '5s', true),
	pg_advisory_xact_lock(hashtext('chute write'), hashtext(current_schema()))`

// Unblock ends the session of a writer that fell silent in the middle of a
// statement, which the server's own timeout does not see.
func (db *DB) Unblock(ctx context.Context) error {
	_, err := db.Exec(ctx, `SELECT pg_terminate_backend(pid) FROM pg_locks JOIN pg_stat_activity a USING (pid)
		WHERE locktype = 'advisory' AND granted AND database = a.datid AND datname = current_database()
		AND classid = CAST(hashtext('chute write') AS OID) AND objid = CAST(hashtext(current_schema()) AS OID)
		AND wait_event_type = 'Client' AND state_change < now() - INTERVAL '5s'`)
	return err
}
