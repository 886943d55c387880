package mapping

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/formula"
	"github.com/chute/chute/record"
	"github.com/chute/chute/sqldb"
)

// Outside is the databases and files that a project lets its mappings read.
type Outside interface {
	// Query prepares a query whose :parameters are the given ones, on the named
	// database, or on the project's own.
	Query(database, text string, parameters []string) (Query, error)
	// Source finds a subflow's own file.
	Source(from, schema string) (Source, error)
}

// Query is a lookup's query. Goroutines share it.
type Query interface {
	Columns() []string
	// Fetch runs the query for each set of parameters, in few round trips, and
	// returns the rows of each, which borrow nothing. It need not return more
	// than two for one. A *record.Error fails the file; any other is an outage.
	Fetch(ctx context.Context, parameters [][]record.Value) ([][][]record.Value, error)
}

// Lookup adds the columns of a database query to each record.
type Lookup struct {
	Query    string                     `yaml:"query"`
	With     definition.Ordered[string] `yaml:"with"`
	Missing  string                     `yaml:"missing"`
	Database string                     `yaml:"database"`
}

func (l *Lookup) check() error {
	errs := []error{definition.At(checkFields(l.With), "with")}
	if l.Query == "" {
		errs = append(errs, errors.New("needs a query, like: SELECT name FROM customers WHERE id = :id"))
	}
	// A mapping's text is pinned in the ledger.
	if address, err := sqldb.ParseAddress(l.Database, ""); err != nil && l.Database != "" && !strings.Contains(l.Database, "${") {
		errs = append(errs, definition.At(err, "database"))
	} else if address.HasPassword() {
		errs = append(errs, definition.At(errors.New("must not hold a password; put the whole URL in a variable, and write ${NAME}"), "database"))
	}
	if l.Missing != "" {
		errs = append(errs, definition.At(definition.OneOf(l.Missing, "error", "null"), "missing"))
	}
	return errors.Join(errs...)
}

func (l *Lookup) bind(b *binder) (err error) {
	bound := lookup{Lookup: l}
	var errs []error
	for _, parameter := range l.With {
		f, err := formula.Compile(parameter.Value, b.scope())
		bound.parameters, errs = append(bound.parameters, f), append(errs, definition.At(err, "with", parameter.Name))
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	if b.Outside == nil {
		return ErrNeedsOutside
	}
	if bound.query, err = b.Outside.Query(l.Database, l.Query, l.With.Names()); err != nil {
		return definition.At(err, "query")
	}
	// A query can hand its parameter back.
	sensitive := slices.ContainsFunc(bound.parameters, func(f *formula.Formula) bool { return f.Type().HoldsSensitive() })
	for _, column := range bound.query.Columns() {
		if b.layout.Index(column) >= 0 {
			return definition.At(fmt.Errorf("the record has a field %s already; rename the column with AS", column), "query")
		}
		b.layout = append(slices.Clip(b.layout), record.Field{Name: column, Type: record.Type{Kind: record.Any, Sensitive: sensitive}})
	}
	b.plan.ReadsOutside = true
	b.add(step{start: func(p *Progress) state {
		own := bound
		own.Progress, own.cache = p, map[string]*answer{}
		return &own
	}})
	return nil
}

type lookup struct {
	*Lookup
	*Progress
	parameters []*formula.Formula
	query      Query
	cache      map[string]*answer
}

type answer struct {
	parameters []record.Value
	rows       [][]record.Value
}

func (l *lookup) push(w *Workspace, in record.View, emit Emit) error {
	answers, err := l.ask(w, in)
	if err != nil {
		return err
	}
	out := w.borrow()
	defer w.giveBack(out)
	for i, row := range in.Rows {
		a := answers[i]
		switch {
		case a == nil:
		case len(a.rows) > 1:
			w.Reject(l.fault(a, "more than one row", "make the query's condition unique"), in.Origins[row], "")
		case len(a.rows) == 0 && l.Missing != "null":
			w.Reject(l.fault(a, "no row", "add one, or set the lookup's `missing` to null"), in.Origins[row], "")
		default:
			values := out.add(in.Width+len(l.query.Columns()), in.Origins[row])
			clear(values[copy(values, in.Row(row)):])
			if len(a.rows) == 1 {
				copy(values[in.Width:], a.rows[0])
			}
		}
	}
	return out.send(emit)
}

// ask returns each row's answer, or nil for one that was rejected. It fetches the new ones together.
func (l *lookup) ask(w *Workspace, in record.View) ([]*answer, error) {
	answers := make([]*answer, len(in.Rows))
	var open []*answer
	var questions [][]record.Value
	for i, row := range in.Rows {
		w.Focus(in.Batch, row)
		values, ok := w.evalAll(l.parameters, in.Origins[row])
		if !ok {
			continue
		}
		// 1.5 and 1.50 are different text to a database, so this is not appendIdentity.
		w.key = record.NewGroup(values).AppendBinary(w.key[:0])
		if answers[i] = l.cache[string(w.key)]; answers[i] == nil {
			answers[i] = &answer{parameters: record.NewGroup(values).Clone().Items()}
			l.cache[string(w.key)], open, questions = answers[i], append(open, answers[i]), append(questions, answers[i].parameters)
		}
	}
	if len(open) == 0 {
		return answers, nil
	}
	found, err := l.query.Fetch(l.Ctx, questions)
	if err != nil {
		return nil, err
	}
	cost := mapEntryCost * len(open)
	for i := range open {
		open[i].rows = found[i]
		for _, values := range append([][]record.Value{open[i].parameters}, found[i]...) {
			w.key = record.NewGroup(values).AppendBinary(w.key[:0])
			cost += len(w.key) + 40*len(values)
		}
	}
	return answers, l.hold(l, cost)
}

func (l *lookup) giveUp(bool) error {
	l.cache = map[string]*answer{}
	return nil
}

func (l *lookup) fault(a *answer, found, remedy string) *record.Error {
	var given []string
	for i, value := range a.parameters {
		given = append(given, fmt.Sprintf(`%s = "%s"`, l.With[i].Name, record.Show(value.String(), l.parameters[i].Type().HoldsSensitive())))
	}
	return &record.Error{Problem: fmt.Sprintf("the lookup finds %s for %s", found, strings.Join(given, ", ")), Remedy: remedy}
}

func (l *lookup) flush(*Workspace, Emit) error { return nil }
