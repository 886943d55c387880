package table

import (
	"context"
	"database/sql"
	"fmt"
	"strings"

	"github.com/chute/chute/dynamic/mapping"
	"github.com/chute/chute/record"
	"github.com/chute/chute/sqldb"
)

// sqliteApplier runs a prepared statement for each change, as there is no round trip to save.
type sqliteApplier struct {
	*writer
	statements [mapping.Skip]*sqliteStatement // by action, from their first use
	searched   bool                           // a row has been looked for by its key
	indexed    bool                           // the key has an index for the time of this transaction
	arguments  []any
}

type sqliteStatement struct {
	*sql.Stmt
	positions []int // of the columns that are its parameters
}

func (a *sqliteApplier) apply(changes []change) error {
	// A context that can end costs the driver a goroutine for each statement.
	lasting := context.WithoutCancel(a.ctx)
	for i := range changes {
		c := &changes[i]
		if err := a.change(lasting, c); isRefusal(err) {
			return a.refusal(err, c)
		} else if err != nil {
			return err
		}
	}
	return a.ctx.Err()
}

func (a *sqliteApplier) change(ctx context.Context, c *change) error {
	action := c.action
	switch action {
	case mapping.Error:
		return nil
	case mapping.Upsert:
		action = mapping.Update
	}
	changed, err := a.run(ctx, action, c)
	switch c.missed = changed == 0; {
	case err != nil:
	case changed > 1:
		err = errManyRows
	case c.missed && c.action == mapping.Upsert:
		_, err = a.run(ctx, mapping.Insert, c)
	}
	return err
}

func (a *sqliteApplier) run(ctx context.Context, action mapping.Action, c *change) (changed int64, err error) {
	if a.statements[action] == nil {
		if a.statements[action], err = a.prepare(action); err != nil {
			return 0, err
		}
	}
	statement := a.statements[action]
	a.arguments = a.arguments[:0]
	for _, i := range statement.positions {
		a.arguments = append(a.arguments, sqliteValue(&a.Columns[i], c.values[i]))
	}
	result, err := statement.ExecContext(ctx, a.arguments...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

func (a *sqliteApplier) prepare(action mapping.Action) (s *sqliteStatement, err error) {
	equals := func(_ int, name string) string { return name + " = ?" }
	table, where := a.name.SQL(), " WHERE "+a.list(a.Key, " AND ", equals)
	text, positions := "DELETE FROM "+table+where, a.Key
	switch action {
	case mapping.Insert:
		positions = a.all()
		text = fmt.Sprintf("INSERT INTO %s (%s) VALUES (?%s)", table, a.names(positions), strings.Repeat(", ?", len(positions)-1))
	case mapping.Update:
		if positions = a.besideKey(); len(positions) == 0 {
			positions = a.all()
		}
		text, positions = "UPDATE "+table+" SET "+a.list(positions, ", ", equals)+where, append(positions, a.Key...)
	}
	if action != mapping.Insert && !a.searched {
		if err := a.indexKey(where); err != nil {
			return nil, err
		}
	}
	prepared, err := a.tx.PrepareContext(a.ctx, text) //nolint:sqlclosecheck // the transaction's end closes it
	return &sqliteStatement{prepared, positions}, err
}

// indexKey keeps each change from reading the whole table.
func (a *sqliteApplier) indexKey(where string) error {
	var plan string
	var ignored any
	row := a.tx.QueryRowContext(a.ctx, "EXPLAIN QUERY PLAN SELECT 1 FROM "+a.name.SQL()+where, make([]any, len(a.Key))...)
	if err := row.Scan(&ignored, &ignored, &ignored, &plan); err != nil {
		return err
	}
	if a.searched, a.indexed = true, strings.HasPrefix(plan, "SCAN"); !a.indexed {
		return nil
	}
	return a.exec("CREATE INDEX chute_key ON " + sqldb.Quote(a.name.Table) + " (" + a.names(a.Key) + ")")
}

func (a *sqliteApplier) finish() error {
	if a.indexed {
		return a.exec("DROP INDEX chute_key")
	}
	return nil
}

// sqliteValue is a value in the form that the column's affinity leaves alone.
func sqliteValue(c *sqldb.Column, v record.Value) any {
	switch v.Kind() {
	case record.Null:
		return nil
	case record.Int:
		return v.Int()
	case record.Bool:
		return v.Bool()
	case record.String:
		if c.Storage == sqldb.Bytes {
			data, _ := decodeBytes(v.Text())
			return data
		}
		return v.Text()
	case record.Decimal:
		if c.Kind == record.Decimal && c.Storage == sqldb.Plain {
			break
		}
		if n, whole := v.Whole(); whole && c.Storage != sqldb.Float64 {
			return n
		}
		if f, exact := asFloat(v, 64); exact {
			return f
		}
	case record.Timestamp:
		return strings.Replace(v.String(), "T", " ", 1) // as SQLite's own functions write it
	}
	return v.String()
}
