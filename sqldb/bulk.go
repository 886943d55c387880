package sqldb

import (
	"context"
	"iter"
	"math/bits"
	"slices"
	"strings"
)

// Bulk is a statement that takes many rows at once. Each round trip that it
// saves is time in which no other process could write.
type Bulk struct {
	width int
	texts [7]string // for 1, 2, 4, ... rows, so that few are prepared
}

// NewBulk returns the statement that has copies of row, with commas between, between head and tail.
func NewBulk(head, row, tail string) *Bulk {
	b := &Bulk{width: strings.Count(row, "?")}
	for power := range b.texts {
		b.texts[power] = head + " " + row + strings.Repeat(", "+row, 1<<power-1) + " " + tail
	}
	return b
}

// Parts gives each statement that some rows need, in order, with its arguments.
func (q Queries) Parts(b *Bulk, args []any) iter.Seq2[string, []any] {
	most := len(b.texts) - 1
	if q.db.Address.Dialect == SQLite {
		most = 3 // its driver takes longer over each parameter, the more there are
	}
	return func(yield func(string, []any) bool) {
		for left := args; len(left) > 0; {
			power := min(bits.Len(uint(len(left)/b.width))-1, most)
			if !yield(b.texts[power], left[:b.width<<power]) {
				return
			}
			left = left[b.width<<power:]
		}
	}
}

// waitingRows are those of one Bulk that a transaction has yet to send.
type waitingRows struct {
	*Bulk
	args []any
}

// Later adds a row to a transaction. It is sent before the next statement, or
// the commit. Rows keep their order within one Bulk, but not between two.
func (q Queries) Later(b *Bulk, row ...any) {
	i := slices.IndexFunc(*q.waiting, func(w waitingRows) bool { return w.Bulk == b })
	if i < 0 {
		i, *q.waiting = len(*q.waiting), append(*q.waiting, waitingRows{Bulk: b})
	}
	args := (*q.waiting)[i].args
	if len(args)+len(row) > cap(args) {
		args = slices.Grow(args, 3*len(args)) // append's own steps would copy a batch five times over
	}
	(*q.waiting)[i].args = append(args, row...)
}

// Flush sends the rows that Later has left.
func (q Queries) Flush(ctx context.Context) error {
	if q.waiting == nil {
		return nil
	}
	waiting := *q.waiting
	*q.waiting = nil
	for _, rows := range waiting {
		for query, args := range q.Parts(rows.Bulk, rows.args) {
			if _, err := q.Exec(ctx, query, args...); err != nil {
				return err
			}
		}
	}
	return nil
}
