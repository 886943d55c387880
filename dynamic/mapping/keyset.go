package mapping

import (
	"bytes"
	"hash/maphash"

	"github.com/chute/chute/record"
)

// keySet is a set of byte strings. Unlike a map it holds no pointers for the
// garbage collector to follow, and lets a batch's cache misses overlap, which
// are most of what a set of millions costs.
type keySet struct {
	slots []uint64 // 0, or the top of a key's hash above its place plus 1
	keys  pile
	count int

	hashes  []uint64
	fetched uint64 // keeps the compiler from dropping the reads that warm the cache
}

const (
	placeBits = 40
	// keySetCost is about what the set spends on a key, beside its bytes.
	keySetCost = 32
)

var keySeed = maphash.MakeSeed()

// addAll adds keys in order, and calls added with the position of each that was new.
func (s *keySet) addAll(keys [][]byte, added func(i int)) {
	for len(s.slots) < 2*(s.count+len(keys)) {
		s.grow()
	}
	s.hashes = s.hashes[:0]
	for _, key := range keys {
		s.hashes = append(s.hashes, maphash.Bytes(keySeed, key))
	}
	for _, hash := range s.hashes {
		s.fetched += s.slots[hash&uint64(len(s.slots)-1)]
	}
	for i, key := range keys {
		if slot := s.find(key, s.hashes[i]); *slot == 0 {
			*slot = slotOf(s.hashes[i], s.keys.add(key))
			s.count++
			added(i)
		}
	}
}

func slotOf(hash uint64, place int) uint64 { return hash>>placeBits<<placeBits | uint64(place+1) }

// find returns the key's slot, or the empty one where it belongs.
func (s *keySet) find(key []byte, hash uint64) *uint64 {
	for at := hash; ; at++ {
		slot := &s.slots[at&uint64(len(s.slots)-1)]
		if *slot == 0 || *slot>>placeBits == hash>>placeBits && bytes.Equal(s.keys.at(int(*slot&(1<<placeBits-1))-1), key) {
			return slot
		}
	}
}

func (s *keySet) grow() {
	s.slots = make([]uint64, max(16, 2*len(s.slots)))
	for place, key := range s.keys.all {
		hash := maphash.Bytes(keySeed, key)
		*s.find(key, hash) = slotOf(hash, place)
	}
}

// appendIdentity adds the same bytes for values that are equal. They need not
// sort, so the commonest kinds take a shorter way than AppendKey.
func appendIdentity(dst []byte, values []record.Value) []byte {
	for _, value := range values {
		switch kind := value.Kind(); {
		case kind == record.String:
			dst = value.AppendBinary(dst)
		case kind.IsNumber():
			dst = value.Trimmed(0).AppendBinary(dst)
		default:
			dst = value.AppendKey(dst)
		}
	}
	return dst
}
