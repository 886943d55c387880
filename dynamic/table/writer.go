package table

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/chute/chute/dynamic/mapping"
	"github.com/chute/chute/record"
	"github.com/chute/chute/sqldb"
)

// batchLimits say how many bytes or values make a batch. Only PostgreSQL has round trips to save.
var batchLimits = map[sqldb.Dialect]struct{ bytes, values int }{
	sqldb.Postgres: {2 << 20, 200_000},
	sqldb.SQLite:   {128 << 10, 20_000},
}

// applier is a dialect's way to change rows.
type applier interface {
	// apply carries out the changes as if in order, and marks the updates that
	// find no row. It passes over stamped errors. A refusal is a *record.Error.
	apply(changes []change) error
	finish() error
}

// writer gathers one table's changes in batches.
type writer struct {
	*Load
	name sqldb.Name
	mode Mode

	head []byte
	header
	applier applier

	// One batch fills while the other is applied, so that the database need not wait.
	filling, applying batch
	applied           chan error // nil unless one is being applied
}

type batch struct {
	changes []change
	size    int
	arena   record.Arena
}

func (w *writer) add(data []byte) (err error) {
	b := &w.filling
	b.size += len(data)
	for data = append(b.arena.Bytes(len(data))[:0], data...); len(data) > 0; {
		var c change
		if c, data, err = readChange(data, len(w.Fields), &b.arena); err != nil {
			return err
		}
		b.changes = append(b.changes, c)
	}
	switch limit := batchLimits[w.place.Address.Dialect]; {
	case b.size < limit.bytes && len(b.changes)*len(w.Fields) < limit.values:
		return nil
	case w != w.rows: // a table of errors is filled in the turn of the other's batch
		return w.flush(b)
	}
	if err := w.await(); err != nil {
		return err
	}
	applied := make(chan error, 1)
	w.filling, w.applying, w.applied = w.applying, w.filling, applied
	go func() { applied <- w.flush(&w.applying) }()
	return nil
}

func (w *writer) await() (err error) {
	if w.applied != nil {
		err, w.applied = <-w.applied, nil
	}
	return err
}

func (w *writer) flush(b *batch) error {
	if err := w.applier.apply(b.changes); err != nil {
		return err
	}
	for i := range b.changes {
		if c := &b.changes[i]; c.action == mapping.Error || c.action == mapping.Update && c.missed {
			if err := w.reject(c); err != nil {
				return err
			}
		}
	}
	b.changes, b.size = b.changes[:0], 0
	b.arena.Reset()
	return nil
}

// drain applies all that has been added.
func (w *writer) drain() error {
	if err := w.await(); err != nil || w.applier == nil {
		return err
	}
	return w.flush(&w.filling)
}

func (w *writer) finish() error {
	if w.applier == nil {
		return nil
	}
	return w.applier.finish()
}

func (w *writer) exec(statement string) error {
	_, err := w.tx.ExecContext(w.ctx, statement)
	return err
}

// start empties, drops or creates the table, and checks that it is the one that the changes were made for.
func (w *writer) start(head []byte) error {
	if err := json.Unmarshal(head, &w.header); err != nil {
		return err
	}
	w.head = bytes.Clone(head)
	dialect := w.place.Address.Dialect
	found, err := sqldb.Describe(w.ctx, w.tx, dialect, w.name)
	if w.name = found.Name; err == nil && found.Exists() && w.mode != Append {
		err = w.clear(found)
	}
	created := w.Create && (!found.Exists() || w.mode == Replace)
	if err == nil && created {
		if err = w.create(); err == nil {
			found, err = sqldb.Describe(w.ctx, w.tx, dialect, w.name)
		}
	}
	if err != nil {
		return err
	}
	for i, was := range w.Columns {
		now, ok := found.Column(was.Name)
		gotZone := w.Create && was.Kind == record.Timestamp && now.Storage == sqldb.Zoned && now.Scale == was.Scale
		if !ok || !strings.EqualFold(now.Declared, was.Declared) && !gotZone {
			return &record.Error{Problem: fmt.Sprintf("the column %s of table %s has changed since the records were prepared", was.Name, w.name), Remedy: "prepare them again"}
		}
		w.Columns[i] = now
	}
	if dialect == sqldb.SQLite {
		w.applier = &sqliteApplier{writer: w}
	} else {
		w.applier = newPostgresApplier(w, created)
	}
	return nil
}

func (w *writer) clear(found sqldb.Table) error {
	dependents, err := sqldb.Dependents(w.ctx, w.tx, found)
	switch {
	case err != nil:
		return err
	case len(dependents) > 0:
		return &record.Error{
			Problem: fmt.Sprintf("emptying table %s would delete or change rows of %s too", w.name, strings.Join(dependents, ", ")),
			Remedy:  "stamp the records with upsert instead, or empty it yourself",
		}
	case w.mode == Replace:
		return w.exec("DROP TABLE " + w.name.SQL())
	}
	return w.exec("DELETE FROM " + w.name.SQL())
}

func (w *writer) create() error {
	columns := w.list(w.all(), ", ", func(i int, name string) string { return name + " " + w.Columns[i].Declared })
	if w.Key != nil {
		columns += ", PRIMARY KEY (" + w.names(w.Key) + ")"
	}
	return w.exec("CREATE TABLE " + w.name.SQL() + " (" + columns + ")")
}

// all lists the positions of the columns.
func (w *writer) all() (positions []int) {
	for i := range w.Columns {
		positions = append(positions, i)
	}
	return positions
}

// besideKey lists the positions of the columns that an update sets.
func (w *writer) besideKey() []int {
	return slices.DeleteFunc(w.all(), func(i int) bool { return slices.Contains(w.Key, i) })
}

// list joins a piece of SQL for each of some columns, whose names come quoted.
func (w *writer) list(positions []int, between string, piece func(i int, name string) string) string {
	pieces := make([]string, len(positions))
	for n, i := range positions {
		pieces[n] = piece(i, sqldb.Quote(w.Columns[i].Name))
	}
	return strings.Join(pieces, between)
}

func (w *writer) names(positions []int) string {
	return w.list(positions, ", ", func(_ int, name string) string { return name })
}
