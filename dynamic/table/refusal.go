package table

import (
	"errors"
	"fmt"
	"strings"

	"github.com/chute/chute/record"
	"github.com/chute/chute/sqldb"
)

// RefusedError means that the database will not take a delivery as it is.
// Nothing of it was applied, and sending the same again is of no use.
type RefusedError struct {
	ID    string // of the delivery
	Fault *record.Error
}

func (e *RefusedError) Error() string { return e.Fault.Error() }

func (e *RefusedError) Unwrap() error { return e.Fault }

// explain tells a refusal from an outage.
func (l *Load) explain(err error) error {
	if err == nil {
		return nil
	}
	if fault, ok := errors.AsType[*record.Error](err); ok {
		return &RefusedError{l.id, fault}
	}
	if _, _, refused := sqldb.Objection(err); refused {
		return &RefusedError{l.id, l.rows.refusal(err, nil)}
	}
	return fmt.Errorf("table %s: %w", l.place, err)
}

var errManyRows = errors.New("more than one row has that key")

func isRefusal(err error) bool {
	_, _, refused := sqldb.Objection(err)
	return refused || errors.Is(err, errManyRows)
}

// refusal words an error for which isRefusal holds. c is nil if no one change is at fault.
func (w *writer) refusal(err error, c *change) *record.Error {
	reason, detail, _ := sqldb.Objection(err)
	fault := &record.Error{Remedy: "nothing was written"}
	if errors.Is(err, errManyRows) {
		reason, fault.Remedy = err.Error(), "name a key that is unique; nothing was written"
	}
	if c == nil {
		if detail != "" && !record.GroupOf(w.Fields).HoldsSensitive() {
			reason += " (" + detail + ")"
		}
		fault.Problem = record.SafeData(fmt.Sprintf("table %s refuses the changes: %s", w.name, reason))
		return fault
	}
	for i, v := range c.values {
		if w.Fields[i].Type.HoldsSensitive() {
			reason = hideIn(reason, v)
		}
	}
	fault.Line, fault.Problem = c.line, record.SafeData(fmt.Sprintf("table %s refuses to %s %s: %s", w.name, c.action, w.describe(c), reason))
	return fault
}

// hideIn masks a value that a database quotes.
func hideIn(reason string, v record.Value) string {
	if text := v.String(); text != "" {
		return strings.ReplaceAll(reason, text, record.Hide(text))
	}
	return reason
}

// describe names a change's row by its key.
func (w *writer) describe(c *change) string {
	if w.Key == nil {
		return "the row"
	}
	return "the row with " + w.list(w.Key, ", ", func(i int, _ string) string {
		return w.Columns[i].Name + " = " + record.Show(c.values[i].String(), w.Fields[i].Type.HoldsSensitive())
	})
}
