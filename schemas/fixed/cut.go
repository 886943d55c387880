package fixed

import (
	"slices"

	"github.com/chute/chute/schemas"
)

// Cut implements schemas.Cutter.
func (s *source) Cut(chunk *schemas.Chunk, row int) schemas.Cut {
	c := s.newCursor()
	c.start(chunk)
	for range row + 1 {
		if !c.next() {
			return schemas.Cut{}
		}
	}
	cut := schemas.Cut{Text: c.record, Fits: c.characters == s.length && c.charset.Sound(c.record)}
	if !c.charset.Sound(c.record) {
		c.ascii, c.characters = true, len(c.record) // its characters can't be counted
	}
	add := func(start, end, field int) {
		if start < end {
			cut.Cells = append(cut.Cells, schemas.Cell{Span: schemas.Span{Start: c.offset(start), End: c.offset(end)}, Field: field})
		}
	}
	covered := 0
	for _, p := range slices.SortedFunc(slices.Values(s.slots), func(a, b slot) int { return a.start - b.start }) {
		if p.form != computed {
			add(covered, p.start, schemas.Unread)
			add(p.start, p.end, p.index)
			covered = max(covered, p.end)
		}
	}
	add(covered, s.length, schemas.Unread)
	add(s.length, c.characters, schemas.Surplus)
	return cut
}
