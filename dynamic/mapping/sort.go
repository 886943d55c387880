package mapping

import (
	"encoding/binary"
	"errors"
	"slices"
	"strings"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/formula"
	"github.com/chute/chute/record"
)

// SortKey is one thing to sort by.
type SortKey struct {
	By    string `yaml:"by"`
	Order string `yaml:"order"`
}

// SetShort reads `amount` and `amount desc`.
func (k *SortKey) SetShort(text string) error {
	k.By = text
	if at := strings.LastIndexByte(text, ' '); at > 0 && slices.Contains(orders, strings.ToLower(text[at+1:])) {
		k.By, k.Order = text[:at], strings.ToLower(text[at+1:])
	}
	return nil
}

var orders = []string{"asc", "desc"}

func checkSort(keys []SortKey) error {
	var errs []error
	for i, key := range keys {
		err := formula.CheckSyntax(key.By)
		if key.Order != "" && !slices.Contains(orders, key.Order) {
			err = definition.Unknown("order", key.Order, orders)
		}
		errs = append(errs, definition.At(err, i))
	}
	return errors.Join(errs...)
}

func (b *binder) sort(given []SortKey) error {
	sources := make([]string, len(given))
	for i, key := range given {
		sources[i] = key.By
	}
	b.dropHidden()
	keys, err := b.compileKeys(sources)
	width := len(b.layout)
	b.add(step{apply: packing{given, keys}.apply})
	b.add(step{start: func(p *Progress) state { return &sorter{Progress: p, width: width} }})
	return err
}

// packing makes each row one value, of bytes: its key after the key's length, its origin and its values.
type packing struct {
	given []SortKey
	keys  []*formula.Formula
}

func (p packing) apply(w *Workspace, in record.View) record.View {
	out, kept := w.spare(in, 1), w.rows[:0]
	for i, row := range in.Rows {
		w.Focus(in.Batch, row)
		origin := in.Origins[row]
		values, ok := w.evalAll(p.keys, origin)
		if !ok {
			continue
		}
		key := w.key[:0]
		for i, value := range values {
			at := len(key)
			if key = value.AppendKey(key); p.given[i].Order == "desc" {
				record.Invert(key[at:])
			}
		}
		packed := append(binary.AppendUvarint(key, uint64(len(key))), key...)
		for _, n := range [...]int64{origin.Line, origin.Record, origin.Byte} {
			packed = binary.AppendUvarint(packed, uint64(n))
		}
		for _, value := range w.Env.Row {
			packed = value.AppendBinary(packed)
		}
		w.key, out.Values[i], kept = packed, w.arena.Keep(packed[len(key):]), append(kept, int32(i))
	}
	w.rows = kept
	return record.View{Batch: out, Rows: kept}
}

// unpack adds a packed row to an outbox, which gets a copy of its bytes.
func (o *outbox) unpack(packed []byte, width int) (err error) {
	_, rest := cutItem(packed)
	var origin record.Origin
	for _, part := range [...]*int64{&origin.Line, &origin.Record, &origin.Byte} {
		n, size := binary.Uvarint(rest)
		*part, rest = int64(n), rest[size:]
	}
	values := o.add(width, origin)
	rest = append(o.batch.Arena.Bytes(len(rest))[:0], rest...)
	for i := 0; i < len(values) && err == nil; i++ {
		values[i], rest, err = record.ReadBinary(rest, &o.batch.Arena)
	}
	return err
}
