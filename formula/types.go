package formula

import (
	"fmt"
	"slices"

	"github.com/chute/chute/record"
)

// kinds is a set of kinds.
type kinds uint16

const (
	numbers   kinds = 1<<record.Int | 1<<record.Decimal
	days      kinds = 1<<record.Date | 1<<record.Timestamp
	clocks    kinds = 1<<record.Time | 1<<record.Timestamp
	moments         = days | clocks
	ordered         = 1<<record.String | numbers | moments
	scalars         = ordered | 1<<record.Bool
	hasLength kinds = 1<<record.String | 1<<record.List | 1<<record.Group
)

func (s kinds) has(k record.Kind) bool { return s&(1<<k) != 0 }

// want is what an operator or a function takes in one place.
type want struct {
	kinds  kinds
	kind   record.Kind // of a value once it is known to be one of kinds
	phrase string
	remedy string
}

var (
	wantString   = want{1 << record.String, record.String, "a string", "convert it with string()"}
	wantNumber   = want{numbers, record.Decimal, "a number", "convert text with decimal() or int(), or give the field that type in its schema"}
	wantInt      = want{numbers, record.Int, "a whole number", "convert text with int(), or give the field that type in its schema"}
	wantBool     = want{1 << record.Bool, record.Bool, "true or false", `compare it with something, as in x != nil or x == "yes"`}
	wantDay      = want{days, record.Any, "a date or timestamp", "convert text with date() or timestamp(), or give the field that type in its schema"}
	wantClock    = want{clocks, record.Any, "a time or timestamp", "convert it with time() or timestamp()"}
	wantMoment   = want{moments, record.Any, "a date, time or timestamp", "convert text with date(), time() or timestamp()"}
	wantInstant  = want{1 << record.Timestamp, record.Timestamp, "a timestamp", "convert it with timestamp()"}
	wantOrdered  = want{ordered, record.Any, "a number, string, date or time", "pick one with an index or a field's name"}
	wantScalar   = want{scalars, record.Any, "a single value", "pick one with an index or a field's name, or use join() or toJSON()"}
	wantList     = want{1 << record.List, record.List, "a list", "make one with [a, b] or split()"}
	wantGroup    = want{1 << record.Group, record.Group, "a group with known fields", "declare its fields in the schema, or make one with {a: 1}"}
	wantSequence = want{1<<record.String | 1<<record.List, record.Any, "a string or list", "convert it with string()"}
	wantLength   = want{hasLength, record.Any, "a string, list or group", "convert it with string()"}
	wantAny      = want{scalars | hasLength, record.Any, "a value", ""}
)

// narrow returns t as a term that gives only what is wanted, or null. What its
// type cannot settle at load is checked for each record.
func (c *compiler) narrow(t term, w want, user string) term {
	if w.kinds&^moments == 0 {
		t = c.asMoment(t, w.kinds)
	}
	typ := record.Type{Kind: w.kind, Sensitive: t.typ.Sensitive}
	switch kind := t.typ.Kind; {
	case kind == record.Null && w.kind == record.List:
		t.typ = record.ListOf(t.typ)
		return t
	case kind == record.Null, w == wantAny:
		return t
	case kind == record.Any && w.kind == record.List:
		typ.Item = &record.Type{Kind: record.Any}
	case kind == record.Any && w.kind != record.Group, kind == record.Decimal && w.kind == record.Int:
	case w.kinds.has(kind):
		return t
	default:
		t.at.refuse("%s needs %s, but %s is %s; %s", user, w.phrase, t.at.text(), describe(t.typ), w.remedy)
	}
	if t.isConstant {
		v, f := w.check(t.value)
		c.refuseIf(f, t)
		checked := constantOf(typ, v)
		checked.at = t.at
		return checked
	}
	at := c.here
	return term{typ: typ, at: t.at, run: func(e *Env) record.Value {
		v, f := w.check(t.eval(e))
		if f != nil {
			return e.fail(f, at, t.typ.Sensitive)
		}
		return v
	}}
}

// check returns v, as an Int if that is wanted, or says why it will not do.
func (w *want) check(v record.Value) (record.Value, *fault) {
	switch {
	case v.IsNull():
		return null, nil
	case !w.kinds.has(v.Kind()):
		return null, &fault{value: v, problem: fmt.Sprintf("is %s, not %s", describeKind(v.Kind()), w.phrase), remedy: w.remedy}
	case w.kind == record.Int:
		return toInt(v)
	}
	return v, nil
}

func describe(t record.Type) string {
	if t.Kind == record.List || t.Kind == record.Group {
		return "a " + t.String()
	}
	return describeKind(t.Kind)
}

func describeKind(k record.Kind) string {
	switch k {
	case record.Int:
		return "an int"
	case record.Null:
		return "nil"
	case record.Any:
		return "of a type that is known only when it is read"
	}
	return "a " + k.String()
}

// part is the type of a field or item of whole, which is sensitive if that is.
func part(whole, of record.Type) record.Type {
	of.Sensitive = of.Sensitive || whole.Sensitive
	return of
}

func itemOf(list record.Type) record.Type { return part(list, *list.Item) }

// unify returns the type that holds the values of both a and b. If mixed, that
// may be Any; but never for a group, whose names only its type knows.
func unify(a, b record.Type, mixed bool) (record.Type, bool) {
	both, ok := record.Type{Kind: a.Kind, Sensitive: a.Sensitive || b.Sensitive, Mark: max(a.Mark, b.Mark)}, true
	switch {
	case a.Kind == record.Null:
		return part(a, b), true
	case b.Kind == record.Null:
		return part(b, a), true
	case a.Kind == record.List && b.Kind == record.List:
		both.Item = new(record.Type)
		*both.Item, ok = unify(*a.Item, *b.Item, mixed)
	case a.Kind == record.Group && b.Kind == record.Group:
		ok = slices.Equal(a.Fields.Names(), b.Fields.Names())
		both.Fields = slices.Clone(a.Fields)
		for i := 0; ok && i < len(both.Fields); i++ {
			both.Fields[i].Type, ok = unify(a.Fields[i].Type, b.Fields[i].Type, mixed)
		}
	case a.Kind == b.Kind:
	case a.Kind.IsNumber() && b.Kind.IsNumber():
		both.Kind = record.Decimal
	default:
		both = record.Type{Kind: record.Any, Sensitive: a.HoldsSensitive() || b.HoldsSensitive()}
		ok = (mixed || a.Kind == record.Any || b.Kind == record.Any) && innermost(a).Kind != record.Group && innermost(b).Kind != record.Group
	}
	return both, ok
}

// innermost is the type of what is in a list of lists, however deep.
func innermost(t record.Type) record.Type {
	for t.Kind == record.List {
		t = itemOf(t)
	}
	return t
}

// common is the type of the items of a list that holds all the given types.
func (c *compiler) common(types ...record.Type) (all record.Type) {
	for _, t := range types {
		both, ok := unify(all, t, true)
		if !ok {
			c.here.refuse("%s cannot be in one list with %s; give every item the same fields in the same order", describe(t), describe(all))
		}
		all = both
	}
	return all
}

// withoutNull replaces the type of a bare nil, which only the compiler knows, by Any.
func withoutNull(t record.Type) record.Type {
	switch t.Kind {
	case record.Null:
		t.Kind = record.Any
	case record.List:
		t.Item = new(withoutNull(*t.Item))
	case record.Group:
		t.Fields = slices.Clone(t.Fields)
		for i := range t.Fields {
			t.Fields[i].Type = withoutNull(t.Fields[i].Type)
		}
	}
	return t
}

// countFields counts the fields in t at every depth.
func countFields(t record.Type) int {
	fields := innermost(t).Fields
	count := len(fields)
	for _, field := range fields {
		count += countFields(field.Type)
	}
	return count
}
