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
	seen keySet
}

func (b *binder) distinct(sources []string) error {
	if len(sources) == 0 {
		for _, i := range b.visible() {
			sources = append(sources, naming(b.layout[i].Name))
		}
	}
	keys, err := b.compileKeys(sources)
	b.add(step{start: func(p *Progress) state { return &distinct{Progress: p, keys: keys} }})
	return err
}

// naming is the formula that is just one field, whatever its name.
func naming(field string) string { return fmt.Sprintf("$env[%q]", field) }

func (d *distinct) push(w *Workspace, in record.View, emit Emit) error {
	rows, keys, all := w.rows[:0], w.keys[:0], w.key[:0]
	for _, row := range in.Rows {
		w.Focus(in.Batch, row)
		if values, ok := w.evalAll(d.keys, in.Origins[row]); ok {
			start := len(all)
			all = appendIdentity(all, values)
			rows, keys = append(rows, row), append(keys, all[start:])
		}
	}
	kept, cost := rows[:0], 0
	d.seen.addAll(keys, func(i int) { kept, cost = append(kept, rows[i]), cost+len(keys[i])+keySetCost })
	w.rows, w.keys, w.key, w.Filtered = kept, keys, all, w.Filtered+int64(len(rows)-len(kept))
	if len(kept) > 0 {
		if err := d.keep(cost, "distinct", in.Origins[kept[0]]); err != nil {
			return err
		}
	}
	return emit(record.View{Batch: in.Batch, Rows: kept})
}

func (d *distinct) flush(*Workspace, Emit) error { return nil }
