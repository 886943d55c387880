// Package table reads and writes the tables of SQLite and PostgreSQL.
//
// To the engine a table is one more schema. Its Target converts each value for
// its column, on the workers, and frames the rows as messages. A Destination
// applies such messages in a transaction, at once or from a spool.
package table

import (
	"errors"
	"fmt"
	"io"
	"slices"

	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/definition"
	"github.com/chute/chute/dynamic/mapping"
	"github.com/chute/chute/formula"
	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
	"github.com/chute/chute/schemas/formats"
	"github.com/chute/chute/sqldb"
)

// Schema is a table as a target schema. Equal ones give the same bytes, so it
// can be pinned as JSON. A table that is not there takes the fields that it is given.
type Schema struct {
	Table sqldb.Table
	// Key is the columns that find a row; by default, the primary key.
	Key []string
}

// Name implements schemas.Schema.
func (s Schema) Name() string { return s.Table.Name.String() }

// Format implements schemas.Schema.
func (Schema) Format() string { return "table" }

// Layout is the columns that can be written.
func (s Schema) Layout() record.Layout {
	return layoutOf(slices.DeleteFunc(slices.Clone(s.Table.Columns), func(c sqldb.Column) bool { return c.Generated }))
}

func layoutOf(columns []sqldb.Column) (layout record.Layout) {
	for _, c := range columns {
		layout = append(layout, record.Field{Name: c.Name, Type: record.Type{Kind: c.Kind}})
	}
	return layout
}

// Readable implements schemas.Schema.
func (Schema) Readable() error { return errors.New("a table is not read from a file") }

// Open implements schemas.Schema.
func (s Schema) Open(io.Reader, runctx.File) (schemas.Source, error) { return nil, s.Readable() }

// Bind gives each field the column of its name. Other columns are left alone.
func (s Schema) Bind(from record.Layout) (schemas.Target, error) { return s.bind(from) }

func (s Schema) bind(from record.Layout) (*Target, error) {
	t := &Target{table: s.Table, header: header{Create: !s.Table.Exists()}}
	var fields definition.Ordered[schemas.Field]
	for i, field := range from {
		if isUnmatched(field) {
			continue
		}
		c, err := s.columnFor(field)
		if err == nil && t.position(c.Name) >= 0 {
			err = fmt.Errorf("two fields are for the column %s; drop one in the mapping", c.Name)
		}
		if err != nil {
			return nil, err
		}
		t.Fields, t.Columns, t.given = append(t.Fields, field), append(t.Columns, c), append(t.given, i)
		fields = append(fields, definition.Entry[schemas.Field]{Name: field.Name, Value: declare(c, field.Type)})
	}
	if len(fields) == 0 {
		return nil, errors.New("there is no field to write")
	}
	var err error
	if t.convert, err = formats.NewConverter(fields, from); err != nil {
		return nil, err
	}
	if err := t.chooseKey(s.Key); err != nil {
		return nil, err
	}
	t.framing = schemas.Punctuation{Head: t.encodeHeader(), Binary: true}
	return t, nil
}

func isUnmatched(field record.Field) bool {
	return field.Type.Kind == record.Null && field.Type.Mark == record.MarkUnmatched
}

func (s Schema) columnFor(field record.Field) (sqldb.Column, error) {
	if !s.Table.Exists() {
		return newColumn(s.Table.Dialect, field)
	}
	c, ok := s.Table.Column(field.Name)
	switch {
	case !ok:
		return c, fmt.Errorf("it has no column %s, so rename or drop that field in the mapping; %s", record.Safe(field.Name), definition.Hint(field.Name, s.Layout().Names()))
	case c.Generated:
		return c, fmt.Errorf("the database computes the column %s; drop that field in the mapping", c.Name)
	case c.Storage == sqldb.Foreign:
		return c, fmt.Errorf("the column %s is of the type %s, which chute can't write exactly; drop that field in the mapping, or change the column's type", c.Name, c.Declared)
	}
	return c, nil
}

// Target writes rows of one layout. Through Takes and EncodeAction it carries out a write strategy.
type Target struct {
	header
	table   sqldb.Table
	given   []int // where each field is in a row
	convert formats.Converter
	keyless error // why rows can't be found by a key
	framing schemas.Punctuation
}

func (t *Target) position(column string) int {
	return slices.IndexFunc(t.Columns, func(c sqldb.Column) bool { return c.Name == column })
}

func (t *Target) chooseKey(names []string) error {
	known := t.table
	if t.Create {
		known.Columns = t.Columns
	}
	if len(names) == 0 {
		names = known.Key
	}
	if len(names) == 0 {
		t.keyless = errors.New("it has no primary key; name the columns that find a row as its key")
	}
	for _, name := range names {
		c, ok := known.Column(name)
		switch at := t.position(c.Name); {
		case !ok:
			return definition.Unknown("key column", name, layoutOf(known.Columns).Names())
		case at < 0:
			t.keyless = fmt.Errorf("no field fills its key column %s; add one in the mapping, or name another key", c.Name)
		case !slices.Contains(t.Key, at):
			t.Key = append(t.Key, at)
		}
	}
	if t.keyless != nil {
		t.Key = nil
	}
	return nil
}

// Takes says why not, if the table can't carry out one of the actions. None at all means Insert.
func (t *Target) Takes(actions []mapping.Action) error {
	if i := slices.IndexFunc(actions, mapping.Action.NeedsKey); i >= 0 && t.keyless != nil {
		return fmt.Errorf("table %s can't take the action %s: %w", t.table.Name, actions[i], t.keyless)
	}
	inserts := actions == nil || slices.Contains(actions, mapping.Insert) || slices.Contains(actions, mapping.Upsert)
	if i := slices.IndexFunc(t.Columns, func(c sqldb.Column) bool { return c.Identity }); i >= 0 && inserts {
		return fmt.Errorf("table %s numbers the column %s itself; drop that field in the mapping, or make the column GENERATED BY DEFAULT", t.table.Name, t.Columns[i].Name)
	}
	return nil
}

// Encode is EncodeAction for an insert of no known line.
func (t *Target) Encode(dst []byte, row []record.Value, env *formula.Env) ([]byte, error) {
	return t.EncodeAction(dst, row, mapping.Insert, "", 0, env)
}

// Document implements schemas.Target. Its head before any whole records makes a message.
func (t *Target) Document() schemas.Framing { return t.framing }

// Message implements schemas.Target.
func (t *Target) Message() (schemas.Framing, int) {
	const rowsInMessage = 500
	return t.framing, rowsInMessage
}
