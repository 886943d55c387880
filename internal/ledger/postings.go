package ledger

import (
	"encoding/binary"
	"hash/crc32"
	"iter"
	"maps"
	"math/bits"
	"slices"
)

// These two are part of the stored format.
const (
	blockRuns = 4096 // a block is the runs whose Seq divided by this is its number
	buckets   = 256  // rows that a block's terms are spread over
)

func blockOf(seq int64) int64 { return seq / blockRuns }

func bucketOf(term string) int64 { return int64(crc32.ChecksumIEEE([]byte(term)) % buckets) }

// runSet is some of one block's runs, a bit for each.
type runSet [blockRuns / 8]byte

func (s *runSet) put(seq int64, present bool) {
	at, bit := seq%blockRuns/8, byte(1)<<(seq%8)
	if s[at] &^= bit; present {
		s[at] |= bit
	}
}

// keep drops the runs that are not in the other set too, and counts the rest.
func (s *runSet) keep(other *runSet) (left int) {
	for i := range s {
		s[i] &= other[i]
		left += bits.OnesCount8(s[i])
	}
	return left
}

func (s *runSet) newestFirst(block int64) iter.Seq[int64] {
	return func(yield func(int64) bool) {
		for at, eight := range slices.Backward(s[:]) {
			for eight != 0 {
				top := bits.Len8(eight) - 1
				if eight &^= 1 << top; !yield(block*blockRuns + int64(at*8+top)) {
					return
				}
			}
		}
	}
}

// posting is a runSet as it is stored: two bytes for each run if that is shorter, and otherwise the set itself.
type posting []byte

func (p posting) isSet() bool { return len(p) == len(runSet{}) }

func (p posting) with(seq int64) posting {
	if !p.isSet() && len(p)+2 < len(runSet{}) {
		return binary.BigEndian.AppendUint16(p, uint16(seq%blockRuns))
	}
	set := p.set()
	set.put(seq, true)
	return set[:]
}

// set may share its memory with p.
func (p posting) set() *runSet {
	if p.isSet() {
		return (*runSet)(p)
	}
	set := &runSet{}
	for ; len(p) >= 2; p = p[2:] {
		set.put(int64(binary.BigEndian.Uint16(p)), true)
	}
	return set
}

func (s *runSet) posting() (p posting) {
	for seq := range s.newestFirst(0) {
		p = p.with(seq)
	}
	return p
}

// bucket is a row of the index: terms and their postings in turn, each after its length.
type bucket []byte

func newBucket(postings map[string]posting) bucket {
	b := bucket{}
	for _, term := range slices.Sorted(maps.Keys(postings)) {
		if p := postings[term]; len(p) > 0 {
			b = append(binary.AppendUvarint(b, uint64(len(term))), term...)
			b = append(binary.AppendUvarint(b, uint64(len(p))), p...)
		}
	}
	return b
}

// cut returns the first field and the rest, or nothing at the end.
func (b bucket) cut() (field []byte, rest bucket) {
	size, used := binary.Uvarint(b)
	if used <= 0 || size > uint64(len(b)-used) {
		return nil, nil
	}
	end := used + int(size)
	return b[used:end:end], b[end:]
}

func (b bucket) all(yield func([]byte, posting) bool) {
	for len(b) > 0 {
		var term, p []byte
		term, b = b.cut()
		if p, b = b.cut(); !yield(term, p) {
			return
		}
	}
}

func (b bucket) find(term string) posting {
	for own, p := range b.all {
		if string(own) == term {
			return p
		}
	}
	return nil
}
