package sqldb

import (
	"context"
	"database/sql"
	"database/sql/driver"

	"github.com/gofrs/flock"
)

// Seat is a place in a database that one process has at a time: in PostgreSQL
// for as long as its connection lasts, and in SQLite by a lock beside the file.
type Seat struct {
	db   *DB
	conn *sql.Conn
	lock *flock.Flock
}

// Seat returns the database's seat, not yet taken.
func (db *DB) Seat() *Seat {
	if db.Address.Dialect == SQLite {
		return &Seat{lock: flock.New(db.Address.target + ".seat")}
	}
	return &Seat{db: db}
}

// Take reports whether this process has the seat. Called again, it takes back
// a seat that was lost with its connection.
func (s *Seat) Take(ctx context.Context) (taken bool, err error) {
	if s.lock != nil {
		return s.lock.TryLock()
	}
	if s.conn != nil && s.conn.PingContext(ctx) == nil {
		return true, nil
	}
	s.Leave()
	if s.conn, err = s.db.pool.Conn(ctx); err != nil {
		return false, err
	}
	// Without keepalives, a machine that lost power would keep the seat for hours.
	_, err = s.conn.ExecContext(ctx, "SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3")
	if err == nil {
		err = s.conn.QueryRowContext(ctx, "SELECT pg_try_advisory_lock(hashtext('chute daemon'), hashtext(current_schema()))").Scan(&taken)
	}
	if !taken {
		s.Leave()
	}
	return taken, err
}

// Leave gives the seat up.
func (s *Seat) Leave() {
	if s.lock != nil {
		s.lock.Close()
	}
	if s.conn != nil {
		// This closes the connection, where Close would keep it, and the lock, in the pool.
		_ = s.conn.Raw(func(any) error { return driver.ErrBadConn })
		s.conn = nil
	}
}
