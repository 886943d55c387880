package formula

import (
	"fmt"
	"strings"

	"github.com/chute/chute/record"
)

const conversionAdvice = "convert one with string(), decimal(), int() or date()"

// canCompare reports whether values of two types may turn out equal.
func canCompare(a, b record.Type) bool {
	_, ok := unify(a, b, false)
	return ok || days.has(a.Kind) && days.has(b.Kind)
}

func (c *compiler) comparison(operator string, x, y term) *call {
	c.matchMoments(&x, &y)
	if !canCompare(x.typ, y.typ) {
		c.here.refuse("%s cannot compare %s, which is %s, with %s, which is %s; %s",
			operator, x.at.text(), describe(x.typ), y.at.text(), describe(y.typ), conversionAdvice)
	}
	return c.operation(operator, record.Bool, x, y)
}

func (c *compiler) equality(operator string, x, y term) term {
	op, ifEqual := c.comparison(operator, x, y), operator == "=="
	if x.typ.Kind != record.Null && y.typ.Kind != record.Null {
		op.reading()
	}
	x, y, fail := op.args[0], op.args[1], op.failing()
	return op.term(func(e *Env) record.Value {
		same, f := equal(x.eval(e), y.eval(e))
		if f != nil {
			return fail(e, f)
		}
		return record.NewBool(same == ifEqual)
	})
}

func (c *compiler) ordering(operator string, x, y term) term {
	op := c.comparison(operator, x, y).need(wantOrdered).reading()
	holds := [3]bool{operator[0] == '<', strings.HasSuffix(operator, "="), operator[0] == '>'}
	x, y, fail := op.args[0], op.args[1], op.failing()
	return op.term(func(e *Env) record.Value {
		a, b := x.eval(e), y.eval(e)
		order, ok := record.Compare(a, b)
		if !ok {
			if a.IsNull() || b.IsNull() {
				return record.NewBool(false)
			}
			return fail(e, incomparable(a, b))
		}
		return record.NewBool(holds[order+1])
	})
}

// equal is record.Equal, but values that could never be equal are a fault: to
// call "12" and 12 different would send a record the wrong way in silence.
func equal(a, b record.Value) (bool, *fault) {
	if a.IsNull() || b.IsNull() || a.Kind() == b.Kind() && !moments.has(a.Kind()) {
		return record.Equal(a, b), nil
	}
	order, ok := record.Compare(a, b)
	if !ok {
		return false, incomparable(a, b)
	}
	return order == 0, nil
}

// incomparable says why two values have no order.
func incomparable(a, b record.Value) *fault {
	if days.has(a.Kind()) && days.has(b.Kind()) {
		if _, zoned := a.Offset(); !zoned {
			a = b
		}
		return &fault{value: a, problem: "has a zone, and is compared with a value that has none",
			remedy: "take its day with date(), or give the other a zone, with withZone() or as in 2026-01-01T00:00:00Z"}
	}
	return &fault{value: a, remedy: conversionAdvice,
		problem: fmt.Sprintf("is %s, and cannot be compared with %s", describeKind(a.Kind()), describeKind(b.Kind()))}
}
