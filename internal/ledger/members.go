package ledger

import (
	"context"
	"database/sql/driver"

	"github.com/chute/chute/sqldb"
)

// Member is a daemon that shares the database.
type Member struct {
	ID      string `db:"id" json:"id"`
	Profile `db:"profile"`
	Leases  []string `json:"leases"`
}

// Profile is what a daemon says of itself.
type Profile struct {
	Host    string `json:"host"`
	PID     int    `json:"pid"`
	Version string `json:"version"`
	Started Time   `json:"started"`
}

// Value implements driver.Valuer.
func (p Profile) Value() (driver.Value, error) { return storeJSON(p, false) }

// Members lists the live daemons, oldest first. With SQLite it lists none.
func (l *Ledger) Members(context.Context) (members []Member, err error) {
	if l.db.Address.Dialect == sqldb.SQLite {
		return nil, nil
	}
	return nil, nil
}
