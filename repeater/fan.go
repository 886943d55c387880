package repeater

import (
	"iter"
	"slices"
)

// Fan deals a batch's rows out to its readers. It reuses its memory, which
// depends on the batch's size alone.
type Fan struct {
	ends, dealt []int32
}

// Deal yields each reader, from 0 to readers-1, that has rows, with those rows
// in their order. readerOf has the reader of each of the rows.
func (f *Fan) Deal(rows, readerOf []int32, readers int) iter.Seq2[int, []int32] {
	return func(yield func(int, []int32) bool) {
		f.ends = append(f.ends[:0], make([]int32, readers+1)...)
		for _, reader := range readerOf {
			f.ends[reader+1]++
		}
		for i := range readers {
			f.ends[i+1] += f.ends[i]
		}
		f.dealt = slices.Grow(f.dealt[:0], len(rows))[:len(rows)]
		for i, reader := range readerOf {
			f.dealt[f.ends[reader]] = rows[i]
			f.ends[reader]++
		}
		start := int32(0)
		for reader, end := range f.ends[:readers] {
			if end > start && !yield(reader, f.dealt[start:end]) {
				return
			}
			start = end
		}
	}
}
