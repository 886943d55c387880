package mapping

import (
	"github.com/chute/chute/formula"
	"github.com/chute/chute/record"
)

func (b *binder) filter(source string) error {
	condition, err := formula.CompileCondition(source, b.scope())
	b.add(step{apply: func(w *Workspace, in record.View) record.View {
		kept := w.rows[:0]
		for _, row := range in.Rows {
			w.Focus(in.Batch, row)
			holds, err := condition.Eval(&w.Env)
			switch {
			case err != nil:
				w.Reject(err, in.Origins[row], "")
			case holds.Bool():
				kept = append(kept, row)
			default:
				w.Filtered++
			}
		}
		w.rows = kept
		return record.View{Batch: in.Batch, Rows: kept}
	}})
	return err
}
