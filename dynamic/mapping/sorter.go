package mapping

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/chute/chute/record"
)

// sorter keeps packed rows, and writes them out in sorted runs when memory is
// short. Rows with equal keys stay in their order.
type sorter struct {
	*Progress
	width int

	rows    pile
	entries []entry
	runs    []section
}

type entry struct {
	word  uint64 // eight bytes of the key, which spare the comparisons a visit to the row
	place int
}

func (s *sorter) push(_ *Workspace, in record.View, _ Emit) error {
	const entrySize, step = 16, 64 << 10 // of memory, between two counts of it
	grown := 0
	for _, row := range in.Rows {
		packed := in.Values[row].Text()
		s.entries = append(s.entries, entry{place: s.rows.add([]byte(packed))})
		if grown += len(packed) + entrySize; grown >= step {
			if err := s.hold(s, grown); err != nil {
				return err
			}
			grown = 0
		}
	}
	return s.hold(s, grown)
}

// sorted yields the rows that are in memory.
func (s *sorter) sorted(yield func(packed []byte) bool) {
	s.sortFrom(0, s.entries)
	for _, e := range s.entries {
		if !yield(s.rows.at(e.place)) {
			return
		}
	}
}

// sortFrom orders entries whose keys agree before depth: by one word, and then each tie by the next.
func (s *sorter) sortFrom(depth int, entries []entry) {
	for i := range entries {
		key, _ := cutItem(s.rows.at(entries[i].place))
		if len(key) <= depth {
			return // no key begins with another, so all are equal
		}
		var word [8]byte
		copy(word[:], key[depth:])
		entries[i].word = binary.BigEndian.Uint64(word[:])
	}
	slices.SortFunc(entries, func(a, b entry) int {
		if a.word != b.word {
			return cmp.Compare(a.word, b.word)
		}
		return a.place - b.place
	})
	for len(entries) > 1 {
		tied := 1
		for tied < len(entries) && entries[tied].word == entries[0].word {
			tied++
		}
		if tied > 1 {
			s.sortFrom(depth+8, entries[:tied])
		}
		entries = entries[tied:]
	}
}

// giveUp writes the rows in memory out as one sorted run.
func (s *sorter) giveUp(filling bool) error {
	run, err := s.onDisk.write(s.Dir, s.Space, s.sorted)
	s.rows.reset()
	if s.runs, s.entries = append(s.runs, run), s.entries[:0]; !filling {
		s.rows, s.entries = pile{}, nil
	}
	return err
}

func (s *sorter) flush(w *Workspace, emit Emit) error {
	out := w.borrow()
	defer w.giveBack(out)
	s.forget(s) // a later step must not make it give up the rows that it is reading
	err := s.inOrder(func(packed []byte) error {
		if err := out.unpack(packed, s.width); err != nil || !out.full() {
			return err
		}
		defer w.Release()
		return out.send(emit)
	})
	if s.rows, s.entries, s.runs = (pile{}), nil, nil; err != nil {
		return err
	}
	return out.send(emit)
}

func (s *sorter) inOrder(give func(packed []byte) error) error {
	if len(s.runs) > 0 {
		if err := s.giveUp(false); err != nil {
			return err
		}
		return s.onDisk.merge(s.runs, give)
	}
	for packed := range s.sorted {
		if err := give(packed); err != nil {
			return err
		}
	}
	return nil
}
