package nested

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas/internal/field"
)

// maxLearnt is the most fields that a file can have without declaring them.
const maxLearnt = 5000

// Shape is all that was seen in one place of the records.
type Shape struct {
	Name string // of its field

	kinds   uint16 // a bit for each record.Kind
	item    *Shape
	members []*Shape
	named   map[string]*Shape
	repeats bool
	text    string
	visits  int // of this shape
	metIn   int // the visit of its parent in which it was last met
	fields  *int
}

// Saw notes a value of some kind.
func (s *Shape) Saw(kind record.Kind) {
	s.kinds |= 1 << kind
	s.visits++
}

// Item is the shape of the items of an array.
func (s *Shape) Item() *Shape {
	if s.item == nil {
		s.item = &Shape{fields: s.fields}
	}
	return s.item
}

// Member is the shape of a key, or nil if there are too many. A new one goes last.
func (s *Shape) Member(name string) *Shape {
	if len(s.members) == 0 {
		return s.MemberAfter(nil, name)
	}
	return s.MemberAfter(s.members[len(s.members)-1], name)
}

// MemberAfter is Member where a new one goes just after another, or first if that is nil.
func (s *Shape) MemberAfter(other *Shape, name string) *Shape {
	member := s.named[name]
	if member != nil {
		return member
	}
	if *s.fields++; *s.fields > maxLearnt {
		return nil
	}
	if member = (&Shape{Name: strings.Clone(name), fields: s.fields}); s.named == nil {
		s.named = map[string]*Shape{}
	}
	s.named[member.Name], s.members = member, slices.Insert(s.members, slices.Index(s.members, other)+1, member)
	s.kinds |= 1 << record.Group
	return member
}

// MetIn notes that an element is in the latest value of its parent. One that is there twice is a list.
func (s *Shape) MetIn(parent *Shape) {
	s.repeats, s.metIn = s.repeats || s.metIn == parent.visits, parent.visits
}

// SawText notes that an element has text, which needs a field of the given name if it is a group.
func (s *Shape) SawText(name string) { s.text = name }

// TooManyFields is the error for a Member that is nil.
func TooManyFields(line int64) error {
	return &record.Error{
		Line: line, Problem: fmt.Sprintf("the records have more than %d different fields", maxLearnt),
		Remedy: "declare the schema's `fields`, or check its `path`", Limit: true,
	}
}

// typeOf makes room for as much of what was seen as one type can. Any holds
// whatever has no names in it.
func (s *Shape) typeOf() record.Type {
	t := record.Type{Kind: record.Any}
	switch kinds := s.kinds &^ (1 << record.Null); {
	case kinds&(1<<record.Group) != 0:
		t = record.GroupOf(s.layout())
	case kinds == 1<<record.List || s.item.holdsGroup():
		t = record.ListOf(s.Item().typeOf())
	default:
		for kind := record.String; kind < record.Group; kind++ {
			if kinds == 1<<kind {
				t.Kind = kind
			}
		}
	}
	if s.repeats {
		return record.ListOf(t)
	}
	return t
}

func (s *Shape) isEmpty() bool { return len(s.members) == 0 && s.text == "" }

func (s *Shape) holdsGroup() bool {
	return s != nil && (s.kinds&(1<<record.Group) != 0 || s.item.holdsGroup())
}

func (s *Shape) layout() record.Layout {
	layout := make(record.Layout, len(s.members))
	for i, member := range s.members {
		layout[i] = record.Field{Name: member.Name, Type: member.typeOf()}
	}
	if s.text != "" {
		layout = append(layout, record.Field{Name: s.text, Type: record.Type{Kind: record.String}})
	}
	return layout
}

// learn finds the fields of the records that begin within the look-ahead, and of at least one.
func (s *Schema) learn(w Walker) (record.Layout, error) {
	plan, _ := newPlan(field.Mirror(s.Def, nil), s.Path, nil, true)
	o, b, shape := s.newOutline(plan), newBuilder(s, plan, runctx.File{}), &Shape{fields: new(int)}
	b.parser = w.NewParser(b)
	var batch record.Batch
	var fault error // of the first record that gives no field
	for w.Window().At < s.lookAhead || shape.isEmpty() {
		o.chunk, o.sent = o.chunk[:0], 0
		switch err := w.Step(o); {
		case errors.Is(err, io.EOF) && shape.isEmpty():
			// No record will be read, so this is the only chance to complain.
			return nil, cmp.Or(fault, o.checkFound())
		case errors.Is(err, io.EOF):
			return shape.layout(), nil
		case err != nil && fault != nil && shape.isEmpty():
			return nil, fault
		case err != nil:
			return nil, err
		}
		for piece := range plan.pieces(o.chunk) {
			if err := b.parser.Learn(piece, shape); err != nil {
				return nil, err
			}
		}
		if shape.isEmpty() && fault == nil {
			if fault = b.decode(o.chunk, &batch); fault == nil && len(batch.Faults) > 0 {
				fault = batch.Faults[0].Err
			}
		}
	}
	return shape.layout(), nil
}
