package table

import (
	"context"
	"database/sql"
	"fmt"
	"io"
	"strings"

	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
	"github.com/chute/chute/sqldb"
)

// A chunk ends when it has this many values, or bytes of text.
const (
	chunkValues = 16 << 10
	chunkBytes  = 256 << 10
)

// Source is a table or view as it was when it was opened, in the order of its
// primary key. It is its own schema, for one pass. A row's line is its number.
type Source struct {
	Schema
	place sqldb.Place
	db    *sqldb.DB
	rows  *sql.Rows
	stop  context.CancelFunc
	read  int64
	cells cells
}

// OpenSource starts to read. A table that is not there gives a *sqldb.NoTableError.
func OpenSource(ctx context.Context, place sqldb.Place) (_ *Source, err error) {
	if isMissing(place.Address) {
		return nil, &sqldb.NoTableError{Place: place}
	}
	s := &Source{place: place}
	if s.db, err = sqldb.OpenUsers(place.Address); err != nil {
		return nil, err
	}
	ctx, s.stop = context.WithCancel(ctx)
	if s.Table, err = sqldb.Describe(ctx, s.db.Pool(), place.Address.Dialect, place.Name); err == nil && !s.Table.Exists() {
		s.Close()
		return nil, &sqldb.NoTableError{Place: place}
	}
	if err == nil {
		s.rows, err = s.db.Pool().QueryContext(ctx, selectAll(s.Table)) //nolint:rowserrcheck // Next does
	}
	if err != nil {
		s.Close()
		return nil, fmt.Errorf("table %s: %w", place, err)
	}
	s.cells = newCells(len(s.Table.Columns))
	return s, nil
}

func selectAll(t sqldb.Table) string {
	var columns, key []string
	for _, c := range t.Columns {
		columns = append(columns, selected(t.Dialect, c))
	}
	for _, name := range t.Key {
		key = append(key, "t."+sqldb.Quote(name))
	}
	query := "SELECT " + strings.Join(columns, ", ") + " FROM " + t.Name.SQL() + " t"
	if key != nil {
		query += " ORDER BY " + strings.Join(key, ", ")
	}
	return query
}

// selected asks for a column in the form that the driver passes on unchanged.
func selected(dialect sqldb.Dialect, c sqldb.Column) string {
	name := "t." + sqldb.Quote(c.Name)
	if dialect == sqldb.SQLite {
		return "+" + name // without its declared type, for which the driver would guess at dates and zones
	}
	return name
}

// Close ends the reading, and lets go of the table. It may be called again.
func (s *Source) Close() error {
	if s.stop(); s.rows != nil {
		s.rows.Close()
	}
	return s.db.Close()
}

// Layout is all the columns.
func (s *Source) Layout() record.Layout { return layoutOf(s.Table.Columns) }

// Readable implements schemas.Schema.
func (*Source) Readable() error { return nil }

// Open implements schemas.Schema, and needs no file.
func (s *Source) Open(io.Reader, runctx.File) (schemas.Source, error) { return s, nil }

// NewDecoder implements schemas.Source.
func (*Source) NewDecoder() schemas.Decoder { return schemas.TakeDecoded }

// Next implements schemas.Source.
func (s *Source) Next(chunk *schemas.Chunk) error {
	batch, columns := &chunk.Decoded, s.Table.Columns
	batch.Reset(len(columns))
	chunk.Last = false
	for size := 0; size < chunkBytes && len(batch.Values) < chunkValues && s.rows.Next(); {
		if err := s.rows.Scan(s.cells.pointers...); err != nil {
			return err
		}
		s.read++
		row := batch.Add(record.Origin{Line: s.read})
		for i := range row {
			var fault *record.Error
			if row[i], fault = s.cells.read(i, &columns[i]); fault != nil {
				batch.Reject(fault)
			} else if row[i].Kind() == record.String {
				size += len(row[i].Text())
			}
		}
	}
	if err := s.rows.Err(); err != nil {
		return fmt.Errorf("table %s: %w", s.place, err)
	}
	if batch.Len() == 0 {
		return io.EOF
	}
	return nil
}

// cells is where a row is scanned to.
type cells struct{ given, pointers []any }

func newCells(width int) cells {
	c := cells{make([]any, width), make([]any, width)}
	for i := range width {
		c.pointers[i] = &c.given[i]
	}
	return c
}

func (c cells) read(i int, column *sqldb.Column) (record.Value, *record.Error) {
	v, err := column.Read(c.given[i])
	if err == nil {
		return v, nil
	}
	shown := fmt.Sprint(c.given[i])
	if text, ok := c.given[i].([]byte); ok {
		shown = string(text)
	}
	return record.Value{}, &record.Error{Field: column.Name, Value: record.Show(shown, false), Problem: err.Error(), Remedy: "correct it, or have a view or the query cast it to text"}
}
