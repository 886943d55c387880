package kinds

import (
	"errors"
	"fmt"
	"slices"

	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/formula"
	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
	"github.com/chute/chute/schemas/internal/field"
)

// Formulas' context has these places, then one for each kind, then one for each total.
const (
	atFile = iota
	atRun
	atVars
	atPosition
	atKinds
)

var fixedNames = append(runctx.Layout(nil), record.Field{Name: "position", Type: record.Type{Kind: record.Int}})

// rules is the compiled formulas of every kind, for reading or for writing one layout.
type rules struct {
	*tree
	of     []kindRules // by index, and then the file's
	names  record.Layout
	totals []*total
}

type kindRules struct {
	fields        *field.Set
	layout        record.Layout
	checks, atEnd []*formula.Check // as it is read; after its children
	feeds, begins []*total
}

// total runs over one kind's records within each record of another.
type total struct {
	formula.Total
	within   *Kind
	position int
}

// purpose is what rules are compiled from.
type purpose struct {
	def    func(*Kind) *schemas.Definition
	checks func(*Kind) []string                        // beside the declared ones; may be nil
	bind   func(*Kind, *field.Set) (*field.Set, error) // may be nil
}

func (s *schema) compileRules(p purpose) (*rules, error) {
	r := &rules{tree: s.tree, of: make([]kindRules, len(s.kinds)+1), names: slices.Clone(fixedNames)}
	run := slices.Clone(r.names[atRun].Type.Fields)
	run[run.Index("record")].Name = "" // a written record has a position instead
	r.names[atRun].Type, r.names[atVars].Type = record.GroupOf(run), record.GroupOf(s.vars)
	for _, k := range s.kinds {
		r.of[k.Index].layout = declaredLayout(*p.def(k))
	}
	var errs []error
	s.file.walk(func(k *Kind) {
		fields, err := field.CompileIn(p.def(k), r.scope(k, false))
		if err = k.at(err); err == nil && p.bind != nil {
			fields, err = p.bind(k, fields)
		}
		if errs = append(errs, err); err == nil {
			r.of[k.Index].fields, r.of[k.Index].layout = fields, fields.Layout
		}
	})
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	for _, k := range s.kinds {
		for i, source := range k.Def.Checks {
			errs = append(errs, k.at(r.addCheck(k, source), "checks", i))
		}
		if p.checks != nil {
			for _, source := range p.checks(k) {
				errs = append(errs, k.at(r.addCheck(k, source), "fields"))
			}
		}
	}
	return r, errors.Join(errs...)
}

// declaredLayout is a kind's fields as far as they are known before any formula is compiled.
func declaredLayout(def schemas.Definition) record.Layout {
	def.Fields = slices.Clone(def.Fields)
	var untyped []string
	for i := range def.Fields {
		f := &def.Fields[i].Value
		if f.Value != "" && f.Type == "" {
			untyped = append(untyped, def.Fields[i].Name)
		}
		f.Value, f.Check = "", ""
	}
	fields, _ := field.CompileIn(&def, formula.Scope{}) // the real compiling reports the mistakes
	for _, name := range untyped {
		if i := fields.Layout.Index(name); i >= 0 {
			fields.Layout[i].Name = ""
		}
	}
	return fields.Layout
}

// scope is what a kind's formulas see beside its fields. A check must hold for
// whoever reads the file, so it sees nothing of the run.
func (r *rules) scope(k *Kind, forCheck bool) formula.Scope {
	context := append(slices.Clone(r.names), make(record.Layout, len(r.kinds))...)
	for _, seen := range k.sees {
		context[atKinds+seen.Index] = record.Field{Name: seen.Name, Type: record.GroupOf(r.of[seen.Index].layout)}
	}
	if forCheck {
		context[atRun].Name, context[atVars].Name = "", ""
	}
	return formula.Scope{Context: context, Totals: totalsOf{r, k, forCheck}}
}

func (r *rules) addCheck(k *Kind, source string) error {
	own, scope := &r.of[k.Index], r.scope(k, true)
	scope.Fields = own.layout
	check, err := formula.CompileCheck(source, scope)
	if slices.ContainsFunc(r.totalledBy(source), k.encloses) {
		own.atEnd = append(own.atEnd, check)
	} else {
		own.checks = append(own.checks, check)
	}
	return err
}

// totalsOf is the formula.Totals of one kind.
type totalsOf struct {
	*rules
	kind     *Kind
	forCheck bool
}

func (t totalsOf) Series(name string) (record.Layout, bool) {
	if k := t.named(name); k != nil {
		return t.of[k.Index].layout, true
	}
	return nil, false
}

// Keep totals within the nearest record that holds the series: the asking one, or an ancestor.
func (t totalsOf) Keep(wanted formula.Total) (int, error) {
	series, within := t.named(wanted.Series), t.kind
	for !within.encloses(series) {
		within = within.parent
	}
	switch {
	case wanted.Step != nil && series.Def.Skip:
		return 0, fmt.Errorf("%s is skipped, so its fields are not read; only count(%[1]s) is known", series.Name)
	case wanted.Step != nil && series == t.kind && !t.forCheck:
		return 0, fmt.Errorf("a field can't total its own kind, but for count(%s); use `checks`", series.Name)
	}
	own := &t.of[series.Index]
	if i := slices.IndexFunc(own.feeds, func(kept *total) bool { return kept.within == within && kept.Text == wanted.Text }); i >= 0 {
		return own.feeds[i].position, nil
	}
	kept := &total{wanted, within, atKinds + len(t.kinds) + len(t.totals)}
	t.totals, own.feeds = append(t.totals, kept), append(own.feeds, kept)
	t.of[within.Index].begins = append(t.of[within.Index].begins, kept)
	return kept.position, nil
}
