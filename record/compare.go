package record

import (
	"cmp"
	"slices"
	"strings"
)

// Compare orders two values. It reports false where there is no order: for
// null, groups, lists, different kinds, and a time with a zone against one
// without. Numbers compare by value, and a Date is its own midnight.
func Compare(a, b Value) (order int, ok bool) {
	x, y := a.Kind(), b.Kind()
	switch {
	case x == String && y == String:
		return strings.Compare(a.Text(), b.Text()), true
	case x == y && (x == Int || x == Bool):
		return cmp.Compare(a.Int(), b.Int()), true
	case x.IsNumber() && y.IsNumber():
		return compareNumbers(a, b), true
	case x == Time && y == Time, x.IsDated() && y.IsDated():
		return a.Instant().Compare(b.Instant()), a.tag&zonedBit == b.tag&zonedBit
	default:
		return 0, false
	}
}

// Equal reports whether two values are the same, so 1.50 equals 1.5 and null equals null.
func Equal(a, b Value) bool {
	if kind := a.Kind(); kind == b.Kind() {
		switch kind {
		case Null:
			return true
		case String:
			return a.Text() == b.Text()
		case Group, List:
			return slices.EqualFunc(a.Items(), b.Items(), Equal)
		}
	}
	order, ok := Compare(a, b)
	return ok && order == 0
}
