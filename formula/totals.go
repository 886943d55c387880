package formula

import (
	"slices"

	"github.com/expr-lang/expr/ast"

	"github.com/chute/chute/record"
)

// Totals lets count and sum run over a series: records that go by one at a
// time, and that no list holds.
type Totals interface {
	// Series returns the fields of the records that have the given name.
	Series(name string) (fields record.Layout, ok bool)
	// Keep returns where in an Env's Context the total will be, or says why it can't be kept.
	Keep(Total) (position int, err error)
}

// Total is a count or a sum over a series. It begins as the int 0.
type Total struct {
	Series string
	Text   string   // as it was written
	Fields []string // the names of all the fields that it may read
	// Step gives the new total from a row of two values: the series' next
	// record as a group, and the total so far. It is nil if that is one more.
	Step *Formula
}

// runningTotal compiles count(entry), count(entry, .code == 22),
// sum(entry.amount) or sum(entry, .amount), if entry is a series.
func (c *compiler) runningTotal(function string, args []ast.Node) (term, bool) {
	if c.scope.Totals == nil || function != "count" && function != "sum" {
		return term{}, false
	}
	series := c.seriesIn(args[0])
	if series == "" {
		return term{}, false
	}
	total, typ := Total{Series: series}, record.Type{Kind: record.Int}
	fields, _ := c.scope.Totals.Series(series)
	own := c.within(Scope{Fields: record.Layout{{Name: series, Type: record.GroupOf(fields)}}})
	switch _, whole := args[0].(*ast.IdentifierNode); {
	case len(args) == 1 && whole && function == "count":
		own.compile(args[0]) // for its place in the source
	case len(args) == 1 && whole, len(args) == 2 && !whole:
		c.here.refuse("write it like count(%[1]s), count(%[1]s, .code == 1), sum(%[1]s.amount) or sum(%[1]s, .amount)", series)
	default:
		total.Step = own.formulaOf(own.step(function, args))
		typ, total.Fields = total.Step.Type(), namesIn(args[len(args)-1], false).members
	}
	total.Text = string(c.characters[c.here.from:c.here.to])
	position, err := c.scope.Totals.Keep(total)
	if err != nil {
		c.here.refuse("%v", err)
	}
	c.dependsOn = theRecord
	return term{typ: typ, run: func(e *Env) record.Value { return e.Context[position] }}, true
}

// within returns a compiler for a part of the same formula that sees other names.
func (c *compiler) within(scope Scope) *compiler {
	return &compiler{
		source: c.source, characters: c.characters, scope: scope, functions: c.functions,
		here: c.here, folding: Env{Arena: new(record.Arena)}, fieldsRead: map[int]bool{},
	}
}

// seriesIn finds the series that an argument names. One that names a list or a variable is about that instead.
func (c *compiler) seriesIn(node ast.Node) (series string) {
	for _, name := range slices.Backward(namesIn(node, false).names) {
		if i := c.scope.Fields.Index(name); i >= 0 && c.scope.Fields[i].Type.Kind == record.List ||
			slices.ContainsFunc(c.variables, func(v variable) bool { return v.name == name }) {
			return ""
		}
		if _, ok := c.scope.Totals.Series(name); ok {
			series = name
		}
	}
	return series
}

// step compiles the Step of a Total.
func (c *compiler) step(function string, args []ast.Node) term {
	node, item := args[len(args)-1], c.declare("#", term{typ: c.scope.Fields[0].Type})
	if predicate, ok := node.(*ast.PredicateNode); ok {
		node = predicate.Node
	}
	w, add, typ := wantBool, addInts, record.Type{Kind: record.Int}
	if function == "sum" {
		w = wantNumber
	}
	addend, at := c.narrow(c.compile(node), w, function), c.here
	if function == "sum" && addend.typ.Kind != record.Int {
		add, typ.Kind = addDecimals, record.Decimal
	}
	typ.Sensitive = addend.typ.Sensitive
	return term{typ: typ, at: at, run: func(e *Env) record.Value {
		e.variables[item] = e.Row[0]
		v := addend.eval(e)
		if v.Kind() == record.Bool || v.IsNull() {
			v = record.NewInt(v.Int())
		}
		total, f := add(e, e.Row[1], v)
		if f != nil {
			return e.fail(f, at, typ.Sensitive)
		}
		return total
	}}
}
