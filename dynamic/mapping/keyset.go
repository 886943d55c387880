package mapping

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
)

// keySet is a set of byte strings. Unlike a map it holds no pointers for the
// garbage collector to follow, and lets a batch's cache misses overlap, which
// are most of what a set of millions costs.
type keySet struct {
	slots []uint64 // 0, or the top of a key's hash above its place plus 1
	// blocks has each key after its length. One slice would be copied whenever it grew.
	blocks [][]byte
	count  int

	hashes  []uint64
	fetched uint64 // keeps the compiler from dropping the reads that warm the cache
}

const (
	placeBits  = 40 // a block's number, and below it an offset
	offsetBits = 20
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
			*slot = slotOf(s.hashes[i], s.store(key))
			s.count++
			added(i)
		}
	}
}

func (s *keySet) store(key []byte) (place int) {
	last, size := len(s.blocks)-1, binary.MaxVarintLen32+len(key)
	if last < 0 || len(s.blocks[last])+size > min(cap(s.blocks[last]), 1<<offsetBits) {
		last++
		s.blocks = append(s.blocks, make([]byte, 0, max(size, 1<<min(8+last, offsetBits))))
	}
	place = last<<offsetBits | len(s.blocks[last])
	s.blocks[last] = append(binary.AppendUvarint(s.blocks[last], uint64(len(key))), key...)
	return place
}

func slotOf(hash uint64, place int) uint64 { return hash>>placeBits<<placeBits | uint64(place+1) }

// find returns the key's slot, or the empty one where it belongs.
func (s *keySet) find(key []byte, hash uint64) *uint64 {
	for at := hash; ; at++ {
		slot := &s.slots[at&uint64(len(s.slots)-1)]
		if *slot == 0 {
			return slot
		}
		if *slot>>placeBits == hash>>placeBits {
			place := int(*slot&(1<<placeBits-1)) - 1
			if stored, _ := keyAt(s.blocks[place>>offsetBits], place&(1<<offsetBits-1)); bytes.Equal(stored, key) {
				return slot
			}
		}
	}
}

func keyAt(block []byte, offset int) (key []byte, next int) {
	size, n := binary.Uvarint(block[offset:])
	next = offset + n + int(size)
	return block[offset+n : next], next
}

func (s *keySet) grow() {
	s.slots = make([]uint64, max(16, 2*len(s.slots)))
	for number, block := range s.blocks {
		for offset := 0; offset < len(block); {
			key, next := keyAt(block, offset)
			hash := maphash.Bytes(keySeed, key)
			*s.find(key, hash), offset = slotOf(hash, number<<offsetBits|offset), next
		}
	}
}
