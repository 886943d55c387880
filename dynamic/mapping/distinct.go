package mapping

import (
	"fmt"

	"github.com/chute/chute/formula"
	"github.com/chute/chute/record"
)

// distinct keeps the first row for each key.
type distinct struct {
	*Progress
	keys []*formula.Formula
	seen map[string]struct{}
}

func (b *binder) distinct(sources []string) error {
	if len(sources) == 0 {
		for _, i := range b.visible() {
			sources = append(sources, naming(b.layout[i].Name))
		}
	}
	keys, err := b.compileKeys(sources)
	b.add(step{start: func(p *Progress) state { return &distinct{p, keys, map[string]struct{}{}} }})
	return err
}

// naming is the formula that is just one field, whatever its name.
func naming(field string) string { return fmt.Sprintf("$env[%q]", field) }

func (d *distinct) push(w *Workspace, in record.View, emit Emit) error {
	kept := w.rows[:0]
	for _, row := range in.Rows {
		w.Focus(in.Batch, row)
		values, ok := w.evalAll(d.keys, in.Origins[row])
		if !ok {
			continue
		}
		key := w.keyOf(values)
		if _, seen := d.seen[string(key)]; seen {
			w.Filtered++
			continue
		}
		if err := d.keep(len(key)+mapEntryCost, "distinct", in.Origins[row]); err != nil {
			return err
		}
		d.seen[string(key)], kept = struct{}{}, append(kept, row)
	}
	w.rows = kept
	return emit(record.View{Batch: in.Batch, Rows: kept})
}

func (d *distinct) flush(*Workspace, Emit) error { return nil }
