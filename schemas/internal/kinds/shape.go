package kinds

import (
	"errors"
	"fmt"

	"github.com/chute/chute/record"
)

// shape is how records become rows: an emitted record's fields, then a list
// for each kind of child, then a group for each kind that it sees.
type shape struct {
	layout record.Layout
	of     []kindShape // by index
}

type kindShape struct {
	lists []*Kind // the children that it holds
	seen  []*Kind // of an emitted kind
	// columns places an emitted kind's values in a row. Where several kinds
	// are emitted, they share the columns that have the same name.
	columns []int
}

func (s *shape) compile(r *rules) error {
	s.of = make([]kindShape, len(r.kinds))
	var errs []error
	for _, k := range r.emitted {
		layout, err := s.hold(r, k)
		own := &s.of[k.Index]
		for _, seen := range k.sees {
			if fields := r.of[seen.Index].layout; len(fields) > 0 {
				own.seen = append(own.seen, seen)
				err = errors.Join(err, addKind(&layout, k, seen, record.GroupOf(fields)))
			}
		}
		if len(layout) == 0 {
			err = k.at(errors.New("is emitted, so it needs `fields`, or a child that has them"))
		}
		for _, f := range layout {
			err = errors.Join(err, s.addColumn(k, f))
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// hold returns a kind's fields, and a list for each kind of child that has any.
func (s *shape) hold(r *rules, k *Kind) (layout record.Layout, err error) {
	layout = append(layout, r.of[k.Index].layout...)
	for _, child := range k.children {
		if child.Def.Skip {
			continue
		}
		item, itemErr := s.hold(r, child)
		if err = errors.Join(err, itemErr); len(item) > 0 {
			s.of[k.Index].lists = append(s.of[k.Index].lists, child)
			err = errors.Join(err, addKind(&layout, k, child, record.ListOf(record.GroupOf(item))))
		}
	}
	return layout, err
}

func addKind(layout *record.Layout, to, k *Kind, t record.Type) error {
	if layout.Index(k.Name) >= 0 {
		return to.at(fmt.Errorf("has the name of the kind %s, which its records hold too; rename one", k.Name), "fields", k.Name)
	}
	*layout = append(*layout, record.Field{Name: k.Name, Type: t})
	return nil
}

func (s *shape) addColumn(k *Kind, f record.Field) error {
	column := s.layout.Index(f.Name)
	if column < 0 {
		column, s.layout = len(s.layout), append(s.layout, f)
	}
	s.of[k.Index].columns = append(s.of[k.Index].columns, column)
	shared := &s.layout[column].Type
	shared.Sensitive = shared.Sensitive || f.Type.Sensitive
	if f.Type.Sensitive = shared.Sensitive; !shared.Equal(f.Type) {
		return k.at(fmt.Errorf("is of the type %s in another emitted kind; give both one type, or rename one", shared), "fields", f.Name)
	}
	return nil
}
