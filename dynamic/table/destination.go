package table

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/chute/chute/dynamic"
	"github.com/chute/chute/record"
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
	// It must keep nothing that it is given.
	Rejected func(id string, r Rejection) error
	// BeforeCommit, if not nil, is called when all of a delivery is applied. Its error undoes that.
	BeforeCommit func(id string) error
}

// RefusedError means that the database will not take a delivery as it is.
// Nothing of it was applied, and sending the same again is of no use.
type RefusedError struct {
	ID    string // of the delivery
	Fault *record.Error
}

func (e *RefusedError) Error() string { return e.Fault.Error() }
func (e *RefusedError) Unwrap() error { return e.Fault }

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

// Deliver implements dynamic.Destination. Each delivery is applied in one
// transaction with its id. After a *RefusedError, the one at fault is the one that it names.
func (d *Destination) Deliver(ctx context.Context, deliveries []dynamic.Delivery) (receipts []dynamic.Receipt, err error) {
	for _, delivery := range deliveries {
		if err := d.deliver(ctx, delivery); err != nil {
			return receipts, err
		}
		receipts = append(receipts, dynamic.Receipt{ID: delivery.ID, Count: delivery.Count})
	}
	return receipts, nil
}

func (d *Destination) deliver(ctx context.Context, delivery dynamic.Delivery) error {
	load, err := d.Begin(ctx)
	if err != nil {
		return err
	}
	defer load.Close()
	if fresh, err := load.claim(delivery.ID); err != nil || !fresh {
		return err
	}
	messages, err := delivery.Open(ctx)
	if err == nil {
		err = load.Apply(messages)
	}
	if err != nil {
		return err
	}
	return load.Commit()
}

// claim notes a delivery's id, and reports whether it is new.
func (l *Load) claim(id string) (fresh bool, err error) {
	defer func() { err = l.explain(err) }()
	l.id = id
	if err := l.oustRival(); err != nil {
		return false, err
	}
	// CREATE TABLE IF NOT EXISTS would need the right to create, even where it has nothing to do.
	applied, err := sqldb.Describe(l.ctx, l.tx, l.place.Address.Dialect, sqldb.Name{Table: "chute_applied"})
	if err == nil && !applied.Exists() {
		_, err = l.tx.ExecContext(l.ctx, "CREATE TABLE chute_applied (delivery TEXT PRIMARY KEY, applied TIMESTAMP WITH TIME ZONE NOT NULL DEFAULT CURRENT_TIMESTAMP)")
		if err != nil { // not a refusal: a rival may have been first
			return false, errors.New("can't create chute_applied, which keeps the ids of deliveries: " + err.Error())
		}
	}
	if err != nil {
		return false, err
	}
	result, err := l.tx.ExecContext(l.ctx, "INSERT INTO chute_applied (delivery) VALUES ($1) ON CONFLICT DO NOTHING", id)
	if err != nil {
		return false, err
	}
	added, err := result.RowsAffected()
	return added == 1, err
}

// oustRival ends the session of an earlier writer of the delivery, which may be
// frozen with its transaction open. That is undone, unless it has been committed.
func (l *Load) oustRival() error {
	if l.place.Address.Dialect != sqldb.Postgres {
		return nil
	}
	const key = "hashtextextended('chute delivery ' || $1, 0)"
	var alone bool
	if err := l.tx.GetContext(l.ctx, &alone, "SELECT pg_try_advisory_xact_lock("+key+")", l.id); alone || err != nil {
		return err
	}
	_, err := l.tx.ExecContext(l.ctx, `SELECT pg_terminate_backend(pid) FROM pg_locks WHERE locktype = 'advisory' AND granted AND objsubid = 1
		AND (CAST(classid AS BIGINT) << 32 | CAST(objid AS BIGINT)) = `+key, l.id)
	if err == nil {
		_, err = l.tx.ExecContext(l.ctx, "SELECT pg_advisory_xact_lock("+key+")", l.id)
	}
	if err != nil { // not a refusal: the rival may yet end by itself
		return errors.New("can't end the transaction of the delivery's earlier writer: " + err.Error())
	}
	return nil
}

// Apply applies all the messages. An error of theirs comes back as it is.
func (l *Load) Apply(messages dynamic.Messages) error {
	for {
		message, err := messages.Next()
		if err == io.EOF { //nolint:errorlint // a wrapped EOF is a failed read, not the end
			return l.explain(l.finish())
		}
		if err == nil {
			err = l.explain(l.rows.add(message))
		}
		if err != nil {
			return err
		}
	}
}
