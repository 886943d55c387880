package mapping

import (
	"bytes"
	"cmp"
	"container/heap"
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
	b.add(step{start: func(p *Progress) state { return &sorter{Progress: p, given: given, keys: keys, width: width} }})
	return err
}

// sorter keeps rows as bytes, and writes them out in sorted runs when memory is
// short. Rows with equal keys stay in their order.
type sorter struct {
	*Progress
	given []SortKey
	keys  []*formula.Formula
	width int

	data    []byte // each row's key, then its origin and values
	entries []entry
	runs    []section
}

type entry struct {
	prefix                uint64 // of the key, which spares most comparisons a visit to data
	start, keySize, total uint32
}

const entrySize = 24

func (s *sorter) push(w *Workspace, in record.View, _ Emit) error {
	const step = 64 << 10 // of memory, between two counts of it
	grown := 0
	for _, row := range in.Rows {
		w.Focus(in.Batch, row)
		origin := in.Origins[row]
		values, ok := w.evalAll(s.keys, origin)
		if !ok {
			continue
		}
		start := len(s.data)
		for i, value := range values {
			at := len(s.data)
			if s.data = value.AppendKey(s.data); s.given[i].Order == "desc" {
				record.Invert(s.data[at:])
			}
		}
		var prefix [8]byte
		copy(prefix[:], s.data[start:])
		e := entry{prefix: binary.BigEndian.Uint64(prefix[:]), start: uint32(start), keySize: uint32(len(s.data) - start)}
		for _, n := range [...]int64{origin.Line, origin.Record, origin.Byte} {
			s.data = binary.AppendUvarint(s.data, uint64(n))
		}
		for _, value := range w.Env.Row {
			s.data = value.AppendBinary(s.data)
		}
		e.total = uint32(len(s.data) - start)
		if s.entries, grown = append(s.entries, e), grown+int(e.total)+entrySize; grown >= step {
			if err := s.hold(s, grown); err != nil {
				return err
			}
			grown = 0
		}
	}
	return s.hold(s, grown)
}

func (s *sorter) split(e entry) (key, row []byte) {
	return s.data[e.start : e.start+e.keySize], s.data[e.start+e.keySize : e.start+e.total]
}

func (s *sorter) sortEntries() {
	slices.SortFunc(s.entries, func(a, b entry) int {
		if a.prefix != b.prefix {
			return cmp.Compare(a.prefix, b.prefix)
		}
		keyA, _ := s.split(a)
		keyB, _ := s.split(b)
		return cmp.Or(bytes.Compare(keyA, keyB), cmp.Compare(a.start, b.start))
	})
}

// giveUp writes the rows in memory out as one sorted run.
func (s *sorter) giveUp(filling bool) error {
	s.sortEntries()
	run, err := s.onDisk.write(s.Dir, s.Space, func(yield func(key, row []byte) bool) {
		for _, e := range s.entries {
			if !yield(s.split(e)) {
				return
			}
		}
	})
	if s.runs, s.data, s.entries = append(s.runs, run), s.data[:0], s.entries[:0]; !filling {
		s.data, s.entries = nil, nil
	}
	return err
}

func (s *sorter) flush(w *Workspace, emit Emit) error {
	out := w.borrow()
	defer w.giveBack(out)
	give := func(row []byte) error {
		var origin record.Origin
		for _, part := range [...]*int64{&origin.Line, &origin.Record, &origin.Byte} {
			n, size := binary.Uvarint(row)
			*part, row = int64(n), row[size:]
		}
		values := out.add(s.width, origin)
		rest := append(out.batch.Arena.Bytes(len(row))[:0], row...)
		var err error
		for i := 0; i < len(values) && err == nil; i++ {
			values[i], rest, err = record.ReadBinary(rest, &out.batch.Arena)
		}
		if err == nil && out.full() {
			defer w.Release()
			return out.send(emit)
		}
		return err
	}
	s.forget(s) // a later step must not make it give up the rows that it is reading
	err := s.inOrder(give)
	s.data, s.entries, s.runs = nil, nil, nil
	if err != nil {
		return err
	}
	return out.send(emit)
}

func (s *sorter) inOrder(give func(row []byte) error) error {
	if len(s.runs) > 0 {
		if err := s.giveUp(false); err != nil {
			return err
		}
		return s.onDisk.merge(s.runs, give)
	}
	s.sortEntries()
	for _, e := range s.entries {
		_, row := s.split(e)
		if err := give(row); err != nil {
			return err
		}
	}
	return nil
}

// fronts is the runs that have rows left, as a heap by their next row.
type fronts []*scratchRun

func (f fronts) Len() int      { return len(f) }
func (f fronts) Swap(i, j int) { f[i], f[j] = f[j], f[i] }
func (f fronts) Less(i, j int) bool {
	return cmp.Or(bytes.Compare(f[i].key, f[j].key), cmp.Compare(f[i].offset, f[j].offset)) < 0
}
func (f *fronts) Push(run any) { *f = append(*f, run.(*scratchRun)) }
func (f *fronts) Pop() any {
	*f = (*f)[:len(*f)-1]
	return nil
}

func (s *scratch) merge(runs []section, give func(row []byte) error) error {
	var open fronts
	for _, written := range runs {
		run := s.read(written)
		if more, err := run.next(); err != nil {
			return err
		} else if more {
			heap.Push(&open, run)
		}
	}
	for len(open) > 0 {
		if err := give(open[0].row); err != nil {
			return err
		}
		if more, err := open[0].next(); err != nil {
			return err
		} else if more {
			heap.Fix(&open, 0)
		} else {
			heap.Pop(&open)
		}
	}
	return nil
}
