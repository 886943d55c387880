// Package record holds what moves through chute: typed values, the layouts
// that name them, and batches of rows.
//
// A Value may point into a read buffer or an Arena. It is then borrowed, and
// valid only as long as the batch that it came from. Clone makes it the
// caller's own.
package record

import (
	"strings"
	"unsafe"
)

// Value is one typed value. The zero Value is null.
//
// It has four fields so that the compiler keeps it in registers.
type Value struct {
	p      unsafe.Pointer // text, or the items of a group or list
	lo, hi uint64         // a length, an int, a time, or a 128-bit coefficient
	tag    uint32         // the kind in the low byte; above it sign and scale, or zone
}

// Kind is the kind of value that v holds. It is never Any.
func (v Value) Kind() Kind { return Kind(v.tag) }

// IsNull reports whether v is null.
func (v Value) IsNull() bool { return v.tag == 0 }

// NewString returns a String value.
func NewString(s string) Value {
	return Value{p: unsafe.Pointer(unsafe.StringData(s)), lo: uint64(len(s)), tag: uint32(String)}
}

// Borrow returns a String value that points into b, which must be UTF-8 and
// must not change while the value is in use.
func Borrow(b []byte) Value {
	return Value{p: unsafe.Pointer(unsafe.SliceData(b)), lo: uint64(len(b)), tag: uint32(String)}
}

// Text is the text of a String value. It is as borrowed as the value is.
func (v Value) Text() string { return unsafe.String((*byte)(v.p), v.lo) }

// NewInt returns an Int value.
func NewInt(n int64) Value { return Value{lo: uint64(n), tag: uint32(Int)} }

// Int is the number in an Int value.
func (v Value) Int() int64 { return int64(v.lo) }

// NewBool returns a Bool value.
func NewBool(b bool) Value {
	if b {
		return Value{lo: 1, tag: uint32(Bool)}
	}
	return Value{tag: uint32(Bool)}
}

// Bool is the truth of a Bool value. Null is false.
func (v Value) Bool() bool { return v.lo != 0 }

// NewGroup returns a Group value. Its Type says what the items are called.
func NewGroup(items []Value) Value { return withItems(Group, items) }

// NewList returns a List value.
func NewList(items []Value) Value { return withItems(List, items) }

func withItems(kind Kind, items []Value) Value {
	return Value{p: unsafe.Pointer(unsafe.SliceData(items)), lo: uint64(len(items)), tag: uint32(kind)}
}

// Items are the members of a Group or List value. Null has none.
func (v Value) Items() []Value { return unsafe.Slice((*Value)(v.p), v.lo) }

// Clone returns a copy of v that borrows nothing.
func (v Value) Clone() Value {
	switch v.Kind() {
	case String:
		return NewString(strings.Clone(v.Text()))
	case Group, List:
		items := make([]Value, v.lo)
		for i, item := range v.Items() {
			items[i] = item.Clone()
		}
		return withItems(v.Kind(), items)
	default:
		return v
	}
}
