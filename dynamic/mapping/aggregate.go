package mapping

import (
	"errors"
	"fmt"
	"slices"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/formula"
	"github.com/chute/chute/record"
)

// Aggregate makes one record for each group of records that agree in By.
type Aggregate struct {
	By     []string                   `yaml:"by"`
	Fields definition.Ordered[string] `yaml:"fields"`
}

func (a *Aggregate) check() error {
	if len(a.By)+len(a.Fields) == 0 {
		return errors.New("needs fields, like fields: {total: sum(amount)}")
	}
	errs := []error{definition.At(checkList(a.By), "by")}
	for _, field := range a.Fields {
		errs = append(errs, definition.At(formula.CheckSummarySyntax(field.Value), "fields", field.Name))
	}
	return errors.Join(errs...)
}

// summary is a bound Aggregate.
type summary struct {
	by     []*formula.Formula
	names  []string
	fields []*formula.Formula
	totals formula.Summary
}

func (a *Aggregate) bind(b *binder) (err error) {
	s := &summary{names: a.Fields.Names(), totals: formula.Summary{Of: b.scope()}}
	if s.by, err = b.compileAll(a.By); err != nil {
		return definition.At(err, "by")
	}
	var keys record.Layout
	for i, key := range s.by {
		at, ok := key.Field()
		if !ok || keys.Index(b.layout[at].Name) >= 0 {
			return definition.At(fmt.Errorf("must name a field, once; give %s a name in a `set` step first", key), "by", i)
		}
		keys = append(keys, b.layout[at])
	}
	// As in a map, a formula sees the new names made above it.
	output, seen, errs := slices.Clone(keys), slices.Concat(keys, make(record.Layout, len(a.Fields))), []error{}
	for i, field := range a.Fields {
		f, err := s.totals.Compile(field.Value, seen)
		if err == nil && keys.Index(field.Name) >= 0 {
			err = errors.New("is in `by`, and so is in the output already")
		}
		if errs = append(errs, definition.At(err, "fields", field.Name)); err == nil {
			s.fields, output = append(s.fields, f), append(output, record.Field{Name: field.Name, Type: f.Type()})
			if b.layout.Index(field.Name) < 0 && b.context.Index(field.Name) < 0 {
				seen[len(keys)+i] = output[len(output)-1]
			}
		}
	}
	b.layout, b.plan.GroupedBy = output, keys.Names()
	b.add(step{start: func(p *Progress) state { return &aggregator{Progress: p, summary: s, byKey: map[string]*group{}} }})
	return errors.Join(errs...)
}

type aggregator struct {
	*Progress
	*summary
	byKey  map[string]*group
	groups []*group // in the order of their first records
}

type group struct {
	origin  record.Origin
	keys    []record.Value
	tallies []formula.Tally
}

func (a *aggregator) push(w *Workspace, in record.View, _ Emit) error {
	const valueCost, tallyCost, groupCost = 32, 64, 72
	inputs := slices.Concat(a.by, a.totals.Arguments())
	for _, row := range in.Rows {
		w.Focus(in.Batch, row)
		origin := in.Origins[row]
		values, ok := w.evalAll(inputs, origin)
		if !ok {
			continue
		}
		keys, arguments := values[:len(a.by)], values[len(a.by):]
		w.key = appendIdentity(w.key[:0], keys)
		key, cost := w.key, 0
		g := a.byKey[string(key)]
		if g == nil {
			g = &group{origin, record.NewGroup(keys).Clone().Items(), make([]formula.Tally, len(arguments))}
			a.byKey[string(key)], a.groups = g, append(a.groups, g)
			cost = mapEntryCost + groupCost + 2*len(key) + valueCost*len(keys) + tallyCost*len(arguments)
		}
		// A total that leaves a record out is wrong, so this fails the file even when skipping.
		grown, fault := a.totals.Add(g.tallies, arguments)
		if fault != nil {
			return fault.At(origin)
		}
		if err := a.keep(cost+grown, "aggregate", origin); err != nil {
			return err
		}
	}
	return nil
}

func (a *aggregator) flush(w *Workspace, emit Emit) error {
	if len(a.by) == 0 && len(a.groups) == 0 {
		a.groups = []*group{{tallies: make([]formula.Tally, len(a.totals.Arguments()))}}
	}
	out := w.borrow()
	defer w.giveBack(out)
	var row []record.Value
	for _, g := range a.groups {
		var fault *record.Error
		row = append(append(row[:0], g.keys...), make([]record.Value, len(a.fields))...)
		if row, fault = a.totals.AppendResults(row, g.tallies); fault != nil {
			return fault.At(g.origin)
		}
		values, faults := out.add(len(g.keys)+len(a.fields), g.origin), len(w.Faults)
		w.Env.Row = row
		w.frame.SetRecord(g.origin.Record)
		for i, f := range a.fields {
			var err error
			if row[len(g.keys)+i], err = f.Eval(&w.Env); err != nil {
				w.Reject(err, g.origin, a.names[i])
			}
		}
		if copy(values, row); len(w.Faults) > faults {
			out.withdraw()
		}
		if out.full() {
			if err := out.send(emit); err != nil {
				return err
			}
			w.Release()
		}
	}
	a.groups, a.byKey = nil, nil
	return out.send(emit)
}
