package copybook

import (
	"errors"
	"fmt"
	"slices"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/formula"
	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas/internal/field"
)

// selector is a formula that is needed before a record can be decoded. It reads
// its fields from the bytes, so it can name one in any branch, and a later one.
type selector struct {
	*formula.Formula
	probes []probe
}

// probe is a leaf, or a group of those whose place is known.
type probe struct {
	name    string
	node    *node
	field   *field.Field
	members []probe
}

// visible lists the fields that have one known place while the given regions
// are open. A table that is being walked shows as its current item.
func visible(nodes []*node, fields *field.Set, open []int) (probes []probe) {
	for _, n := range nodes {
		for _, b := range n.branches {
			probes = append(probes, visible(b.nodes, fields, open)...)
		}
		if n.index < 0 {
			continue
		}
		p := probe{name: fields.Fields[n.index].Name, node: n, field: fields.Fields[n.index]}
		if n.kind == table {
			p.node, p.field = n.element, p.field.Item
		}
		if p.node.kind == group {
			p.members = visible(p.node.members, p.field.Members, open)
		}
		if p.members != nil || p.node.kind == leaf && p.node.at.isIn(open) {
			probes = append(probes, p)
		}
	}
	return probes
}

// withUniqueMembers adds the nested fields that a formula can name alone, so that naming one does not decode its whole group.
func withUniqueMembers(top []probe) []probe {
	all, uses := slices.Clone(top), map[string]int{}
	for i := 0; i < len(all); i++ {
		uses[all[i].name]++
		all = append(all, all[i].members...)
	}
	return append(top, slices.DeleteFunc(all[len(top):], func(p probe) bool { return uses[p.name] > 1 })...)
}

func layoutOf(probes []probe) record.Layout {
	layout := make(record.Layout, len(probes))
	for i, p := range probes {
		if layout[i] = (record.Field{Name: p.name, Type: p.field.Type}); p.members != nil {
			layout[i].Type.Fields = layoutOf(p.members)
		}
	}
	return layout
}

type compiler func(string, formula.Scope) (*formula.Formula, error)

func (sh *shape) newSelector(source string, compile compiler, fields *field.Set, open []int) (*selector, error) {
	probes := withUniqueMembers(visible(sh.nodes, fields, open))
	first, err := compile(source, formula.Scope{Fields: layoutOf(probes)})
	if err != nil {
		return nil, err
	}
	s := &selector{}
	for _, i := range first.Reads().Fields {
		s.probes = append(s.probes, probes[i])
	}
	s.Formula, err = compile(source, formula.Scope{Fields: layoutOf(s.probes)})
	return s, err
}

// complete compiles what needs the shape's fields.
func (sh *shape) complete(fields *field.Set) error {
	markAsItIs(sh.nodes, fields)
	var errs []error
	for _, a := range sh.areas {
		for _, b := range a.branches {
			if b.source.Name != "" {
				var err error
				b.when, err = sh.newSelector(b.source.Value, formula.CompileCondition, fields, a.open)
				errs = append(errs, definition.At(err, "redefines", b.source.Name))
			}
		}
	}
	return errors.Join(errs...)
}

func (s *schema) compileLength() (err error) {
	if s.length, err = s.shape.newSelector(s.Def.Length, formula.Compile, s.Fields, []int{0}); err != nil {
		return err
	}
	if !s.length.Type().Kind.IsNumber() {
		return fmt.Errorf("is a %s; it must be a number of bytes", s.length.Type())
	}
	if n := s.length.soleNumber(); n != nil {
		f := s.length.probes[0].field
		n.counter, f.Def.Optional = s.addCounter(n.item), !f.IsComputed()
	}
	return nil
}

// soleNumber is the leaf that the selector reads, if that is all and is a number.
func (s *selector) soleNumber() *node {
	if len(s.probes) == 1 && s.probes[0].node.codec != nil {
		return s.probes[0].node
	}
	return nil
}
