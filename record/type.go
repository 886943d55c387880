package record

import (
	"slices"
	"strings"
)

// Kind tells values apart.
type Kind uint8

// The kinds of value. Any belongs to types alone: it says that the kind is
// known only when a value arrives.
const (
	Null Kind = iota
	String
	Int
	Decimal
	Bool
	Date
	Time
	Timestamp
	Group
	List
	Any
)

var kindNames = []string{"null", "string", "int", "decimal", "bool", "date", "time", "timestamp", "group", "list", "any"}

func (k Kind) String() string { return kindNames[k] }

// IsNumber reports whether k is Int or Decimal.
func (k Kind) IsNumber() bool { return k == Int || k == Decimal }

// IsDated reports whether k is Date or Timestamp.
func (k Kind) IsDated() bool { return k == Date || k == Timestamp }

// KindNames lists the kinds that a definition can declare.
func KindNames() []string { return slices.Clone(kindNames[String:Any]) }

// KindNamed finds a kind by one of KindNames.
func KindNamed(name string) (Kind, bool) {
	i := slices.Index(kindNames[String:Any], name)
	return String + Kind(i), i >= 0
}

// Type describes values before they exist. A value of any type may be null,
// and one of type Decimal may be held as an Int.
type Type struct {
	Kind      Kind
	Fields    Layout // of a Group
	Item      *Type  // of a List
	Sensitive bool   // masked wherever it is shown
	// Mark is what the file that a String came from says about numbers in it:
	// its decimal mark, MarkInDoubt, or 0 for nothing.
	Mark byte
}

// MarkInDoubt is the Mark of text in which 1.234 may mean more than a thousand.
const MarkInDoubt = '?'

// MarkUnmatched is the Mark of a Null that stands for a field which nothing
// fills. A table leaves such a column alone, where a formula's nil makes it null.
const MarkUnmatched = '-'

// GroupOf returns the type of a group with the given fields.
func GroupOf(fields Layout) Type { return Type{Kind: Group, Fields: fields} }

// ListOf returns the type of a list of item.
func ListOf(item Type) Type { return Type{Kind: List, Item: &item} }

// HoldsSensitive reports whether t or any part of it is sensitive.
func (t Type) HoldsSensitive() bool {
	return t.Sensitive || t.Item != nil && t.Item.HoldsSensitive() ||
		slices.ContainsFunc(t.Fields, func(f Field) bool { return f.Type.HoldsSensitive() })
}

func (t Type) String() string {
	switch t.Kind {
	case List:
		return "list of " + t.Item.String()
	case Group:
		return "group of " + strings.Join(t.Fields.Names(), ", ")
	default:
		return t.Kind.String()
	}
}

// Equal reports whether two types are the same in every part.
func (t Type) Equal(u Type) bool {
	return t.Kind == u.Kind && t.Sensitive == u.Sensitive && t.Mark == u.Mark && t.Fields.Equal(u.Fields) &&
		(t.Kind != List || t.Item.Equal(*u.Item))
}

// Field is a named place in a record.
type Field struct {
	Name string
	Type Type
}

// Layout is the ordered fields of a record or group.
type Layout []Field

// Index is the position of the named field, or -1.
func (l Layout) Index(name string) int {
	return slices.IndexFunc(l, func(f Field) bool { return f.Name == name })
}

// Names lists the fields' names in order.
func (l Layout) Names() []string {
	names := make([]string, len(l))
	for i, f := range l {
		names[i] = f.Name
	}
	return names
}

// Equal reports whether two layouts have the same fields in the same order.
func (l Layout) Equal(m Layout) bool {
	return slices.EqualFunc(l, m, func(a, b Field) bool { return a.Name == b.Name && a.Type.Equal(b.Type) })
}
