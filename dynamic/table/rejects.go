package table

import (
	"fmt"
	"slices"

	"github.com/chute/chute/dynamic/mapping"
	"github.com/chute/chute/formula"
	"github.com/chute/chute/record"
	"github.com/chute/chute/sqldb"
)

// Rejection is a record that a write strategy stamped as an error, or an update that found no row.
type Rejection struct {
	Line    int64
	Stamped bool
	Message string
	Fields  record.Layout
	Values  []record.Value // as the mapping made them
}

// Layout is the fields of a file or table of errors: the record's, and the message.
func (r Rejection) Layout() record.Layout {
	layout, name := slices.DeleteFunc(slices.Clone(r.Fields), isUnmatched), "error_message"
	for n := 2; layout.Index(name) >= 0; n++ {
		name = fmt.Sprint("error_message_", n)
	}
	return append(layout, record.Field{Name: name, Type: record.Type{Kind: record.String}})
}

// Row is the values for Layout.
func (r Rejection) Row() (row []record.Value) {
	for i, field := range r.Fields {
		if !isUnmatched(field) {
			row = append(row, r.Values[i])
		}
	}
	return append(row, record.NewString(r.Message))
}

func (w *writer) reject(c *change) error {
	r := Rejection{Line: c.line, Stamped: c.action == mapping.Error, Message: c.message, Fields: w.Fields, Values: c.given}
	if !r.Stamped {
		r.Message = fmt.Sprintf("the update can't find %s", w.describe(c))
	}
	if w.options.Errors != (sqldb.Name{}) {
		if err := w.keep(r); err != nil {
			return err
		}
	}
	if w.options.Rejected == nil {
		return nil
	}
	return w.options.Rejected(w.id, r)
}

// errorTable is the table of errors that shares a load's transaction.
type errorTable struct {
	*writer
	target  *Target
	env     formula.Env
	encoded []byte
}

func (l *Load) keep(r Rejection) (err error) {
	if l.rejects == nil {
		if l.rejects, err = l.openErrors(r.Layout()); err != nil {
			return err
		}
	}
	t := l.rejects
	t.env.Arena.Reset()
	if t.encoded, err = t.target.EncodeAction(t.encoded[:0], r.Row(), mapping.Insert, "", r.Line, &t.env); err != nil {
		fault := record.AsError(err)
		fault.Line, fault.Problem = r.Line, fmt.Sprintf("%s, in table %s", fault.Problem, t.name)
		return fault
	}
	return t.add(t.encoded)
}

func (l *Load) openErrors(layout record.Layout) (*errorTable, error) {
	found, err := sqldb.Describe(l.ctx, l.tx, l.place.Address.Dialect, l.options.Errors)
	if err != nil {
		return nil, err
	}
	t := &errorTable{writer: &writer{Load: l, name: found.Name}, env: formula.Env{Arena: new(record.Arena)}}
	if t.target, err = (Schema{Table: found}).bind(layout); err != nil {
		return nil, &record.Error{Problem: fmt.Sprintf("table %s does not fit the rejected records: %v", found.Name, err)}
	}
	return t, t.start(t.target.headerText())
}
