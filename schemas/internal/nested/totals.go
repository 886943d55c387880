package nested

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas/internal/field"
)

// total is a field above the records that counts those in its level, or sums some of their fields.
type total struct {
	*Node
	addends []int // nil for a count
}

// IsTotal reports whether a field has the key `total`. A writer puts Gap in place of its value.
func IsTotal(f *field.Field) bool { return f != nil && f.Def.Total != "" }

// Gap is a byte that neither format can hold.
const Gap = 0

// findTotals gives each level its totals, in the order in which they are written.
func (p *planner) findTotals() error {
	var errs []error
	var visit func(n *Node)
	visit = func(n *Node) {
		if IsTotal(n.Field) {
			errs = append(errs, definition.At(p.addTotal(n), "fields", n.Field.Name, "total"))
		}
		for _, child := range slices.Concat(n.Attributes, n.Children) {
			visit(child)
		}
	}
	for _, frame := range append(slices.Clone(p.Levels), p.Record) {
		visit(&frame.Node)
	}
	return errors.Join(errs...)
}

func (p *planner) addTotal(n *Node) error {
	t, def, layout := total{Node: n}, n.Field.Def, p.Record.fields.Layout
	names, isSum := strings.CutPrefix(def.Total, "sum(")
	switch names, closed := strings.CutSuffix(names, ")"); {
	case n.owner == p.Record || !n.Field.Type.Kind.IsNumber() || n.Field.IsComputed():
		return errors.New("is for an int or decimal without a `value`, whose `path` leads above the record, like ../NbOfTxs")
	case isSum && closed:
		for name := range strings.SplitSeq(names, ",") {
			i := layout.Index(strings.TrimSpace(name))
			if i < 0 || !layout[i].Type.Kind.IsNumber() || IsTotal(p.Record.fields.Fields[i]) {
				return fmt.Errorf("%q is not one of the record's int or decimal fields", strings.TrimSpace(name))
			}
			t.addends = append(t.addends, i)
		}
	case def.Total != "count":
		return errors.New("must be count, or a sum of fields like sum(amount)")
	}
	n.owner.totals, p.hasTotals = append(n.owner.totals, t), true
	return nil
}

// add returns the total so far, which is null at first, with one more record.
func (t total) add(sum record.Value, row []record.Value) (record.Value, *record.Error) {
	if t.addends == nil {
		return record.NewInt(sum.Int() + 1), nil
	}
	sum = orZero(sum)
	for _, i := range t.addends {
		var fault *record.Error
		if sum, fault = t.plus(sum, orZero(row[i])); fault != nil {
			return sum, fault
		}
	}
	return sum, nil
}

func (t total) plus(a, b record.Value) (record.Value, *record.Error) {
	sum, err := record.Add(a.Decimal(), b.Decimal())
	if err != nil {
		return sum, &record.Error{Field: t.label(), Problem: "the total has more than 38 digits", Remedy: "divide the records among several files"}
	}
	return sum, nil
}

func orZero(v record.Value) record.Value {
	if v.IsNull() {
		return record.NewInt(0)
	}
	return v
}

// check compares a total with what the file says, if it says anything.
func (t total) check(stated, found record.Value, line int64) error {
	if found = orZero(found); stated.IsNull() || record.Equal(stated, found) {
		return nil
	}
	sensitive := t.Field.Type.Sensitive || slices.ContainsFunc(t.addends, func(i int) bool { return t.owner.fields.Layout[i].Type.Sensitive })
	return &record.Error{
		Line: line, Field: t.label(), Value: record.Show(stated.String(), sensitive),
		Problem: fmt.Sprintf("differs from the records' %s, which is %s", t.Field.Def.Total, record.Show(found.String(), sensitive)),
		Remedy:  "records are missing or changed, so have the file corrected",
	}
}

// tally adds a record to the totals of its levels.
func (b *Builder) tally(row []record.Value) error {
	for _, level := range b.plan.Levels {
		for _, t := range level.totals {
			sum, fault := t.add(b.states[t.id].sum, row)
			if b.states[t.id].sum = sum; fault != nil {
				return fault
			}
		}
	}
	return nil
}

// checkTotals is for the end of a level.
func (b *Builder) checkTotals(level *Frame) error {
	for _, t := range level.totals {
		found := b.states[t.id].sum
		b.states[t.id].sum = record.Value{}
		if err := t.check(b.outer[t.Index], found, b.states[level.id].line); err != nil {
			return err
		}
	}
	return nil
}
