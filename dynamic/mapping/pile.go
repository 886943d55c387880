package mapping

import "encoding/binary"

// pile keeps byte strings in blocks, as one slice would be copied whenever it
// grew. A string's place is its block's number, and below it an offset.
type pile struct {
	blocks [][]byte // each string comes after its length
	used   int      // the others are kept for reuse
}

const offsetBits = 20

// add returns a place that is above all the earlier ones.
func (p *pile) add(item []byte) (place int) {
	size := binary.MaxVarintLen32 + len(item)
	if p.used == 0 || len(p.blocks[p.used-1])+size > min(cap(p.blocks[p.used-1]), 1<<offsetBits) {
		if p.used == len(p.blocks) || cap(p.blocks[p.used]) < size {
			p.blocks = append(p.blocks[:p.used], make([]byte, 0, max(size, 1<<min(8+p.used, offsetBits))))
		}
		p.blocks[p.used] = p.blocks[p.used][:0]
		p.used++
	}
	block := &p.blocks[p.used-1]
	place = (p.used-1)<<offsetBits | len(*block)
	*block = append(binary.AppendUvarint(*block, uint64(len(item))), item...)
	return place
}

func (p *pile) at(place int) []byte {
	item, _ := cutItem(p.blocks[place>>offsetBits][place&(1<<offsetBits-1):])
	return item
}

// all yields each string with its place.
func (p *pile) all(yield func(place int, item []byte) bool) {
	for number, block := range p.blocks[:p.used] {
		for rest := block; len(rest) > 0; {
			place := number<<offsetBits | (len(block) - len(rest))
			var item []byte
			if item, rest = cutItem(rest); !yield(place, item) {
				return
			}
		}
	}
}

// reset empties the pile, and keeps its memory.
func (p *pile) reset() { p.used = 0 }

// cutItem splits off the string that data begins with, after its length.
func cutItem(data []byte) (item, rest []byte) {
	size, n := binary.Uvarint(data)
	return data[n:][:size], data[n:][size:]
}
