package table

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/chute/chute/sqldb"
)

// Mode is what becomes of the rows that a table has.
type Mode uint8

// The modes. A table that is not there is created in each.
const (
	Append          Mode = iota
	Replace              // drops the table, and creates it from the records' layout
	DeleteAndAppend      // keeps its structure
)

// Options are a destination's settings.
type Options struct {
	Key  []string // by default, the primary key
	Mode Mode
	// Errors, if not zero, is the table in the same database that gets the
	// rejected records, in the same transaction.
	Errors sqldb.Name
	// Rejected, if not nil, is told of each rejected record in the file's order,
	// before the commit, and maybe on another goroutine. id is the delivery's.
	// It must keep nothing that it is given. A delivery that is undone with a
	// later one is told of again, from its start.
	Rejected func(id string, r Rejection) error
	// BeforeCommit, if not nil, is called when all of a delivery is applied. Its error undoes that.
	BeforeCommit func(id string) error
}

// Destination is a table that is written. It connects when first used.
type Destination struct {
	place   sqldb.Place
	options Options
	db      *sqldb.DB
}

// Open returns a destination, and creates nothing.
func Open(place sqldb.Place, options Options) (*Destination, error) {
	db, err := sqldb.OpenTarget(place.Address)
	return &Destination{place, options, db}, err
}

// Close ends its connections.
func (d *Destination) Close() error { return d.db.Close() }

// Schema reads the table's structure as it is now. Messages that were made for
// other columns than the table has when they arrive are refused.
func (d *Destination) Schema(ctx context.Context) (Schema, error) {
	s := Schema{Table: sqldb.Table{Dialect: d.place.Address.Dialect, Name: d.place.Name}, Key: d.options.Key}
	if isMissing(d.place.Address) {
		return s, nil
	}
	var err error
	if s.Table, err = sqldb.Describe(ctx, d.db.Pool(), s.Table.Dialect, s.Table.Name); err != nil {
		return s, fmt.Errorf("table %s: %w", d.place, err)
	}
	if d.options.Mode == Replace {
		s.Table.Columns, s.Table.Key = nil, nil
	}
	return s, nil
}

func isMissing(address sqldb.Address) bool {
	_, err := os.Stat(address.File())
	return address.Dialect == sqldb.SQLite && errors.Is(err, fs.ErrNotExist)
}
