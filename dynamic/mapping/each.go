package mapping

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/chute/chute/formula"
	"github.com/chute/chute/record"
)

// Each makes one record for each item of a list.
type Each struct {
	Of string `yaml:"of"`
	As string `yaml:"as"`
}

// SetShort reads `each: items`.
func (e *Each) SetShort(text string) error {
	e.Of = text
	return nil
}

func (e *Each) check() error {
	if e.Of == "" {
		return errors.New("needs a list, as in `each: items` or `each: {of: items, as: item}`")
	}
	return formula.CheckSyntax(e.Of)
}

// itemName is the item's name, unless it takes the place and the name of its list.
func (e *Each) itemName() string { return cmp.Or(e.As, "item") }

// bind puts the item where its list was, if that is a field, and otherwise after the others.
func (e *Each) bind(b *binder) error {
	list, err := formula.Compile(e.Of, b.scope())
	if err != nil {
		return err
	}
	item := record.Field{Name: e.itemName()}
	if listType := list.Type(); listType.Kind == record.List {
		item.Type = *listType.Item
		item.Type.Sensitive = item.Type.Sensitive || listType.Sensitive
	} else {
		return fmt.Errorf("needs a list, but %s is of type %s", e.Of, listType)
	}
	at, isField := list.Field()
	b.layout = slices.Clone(b.layout)
	if isField {
		item.Name, b.layout[at].Name = cmp.Or(e.As, b.layout[at].Name), ""
	} else {
		at, b.layout = len(b.layout), append(b.layout, record.Field{})
	}
	if b.layout.Index(item.Name) >= 0 {
		return fmt.Errorf("the record has a field %s already; give the item another name with `as`", item.Name)
	}
	b.layout[at] = item
	width := len(b.layout)
	b.add(step{start: func(*Progress) state { return &each{list: list, at: at, width: width} }})
	return nil
}

type each struct {
	list      *formula.Formula
	at, width int
}

func (e *each) push(w *Workspace, in record.View, emit Emit) error {
	parents, out := w.borrow(), w.borrow()
	defer w.giveBack(parents, out)
	for _, row := range in.Rows {
		copy(parents.add(in.Width, in.Origins[row]), in.Row(row))
	}
	for _, row := range parents.rows {
		origin := parents.batch.Origins[row]
		w.Focus(&parents.batch, row)
		list, err := e.list.Eval(&w.Env)
		if err != nil {
			w.Reject(err, origin, "")
		} else if len(list.Items()) == 0 {
			w.Filtered++
		}
		for _, item := range list.Items() {
			values := out.add(e.width, origin)
			copy(values, parents.batch.Row(row))
			if values[e.at] = item; out.full() {
				if err := out.send(emit); err != nil {
					return err
				}
			}
		}
	}
	return out.send(emit)
}

func (e *each) flush(*Workspace, Emit) error { return nil }
