package xlsx

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/chute/chute/record"
)

// span is a cell that is merged down over several rows. Its value is stored in the first.
type span struct {
	column      int
	first, last int64
}

func (r *rows) readMerge() error {
	const spanSize = 32
	ref, _ := r.part.Attr("ref")
	from, to, _ := strings.Cut(ref, ":")
	column, first, ok := parsePlace(from)
	_, last, _ := parsePlace(to)
	wanted := r.book.doubtsMerges() || r.book.Def.Merged == mergedRepeat && r.repeated == nil
	if !wanted || !ok || last <= first {
		return nil
	}
	r.merges = append(r.merges, span{column, first, last})
	return r.book.hold(spanSize, "the list of merged cells")
}

// doubtsMerges reports whether the schema has fields, and does not say what a merged cell means for them.
func (s *schema) doubtsMerges() bool { return s.Fields != nil && s.Def.Merged == "" }

// mergesOf reads a sheet to its end, where they are listed, and returns them from the top down.
func (b *workbook) mergesOf(s sheet) ([]span, error) {
	r := b.newRows(s)
	for more := true; more; {
		more = r.next()
	}
	slices.SortFunc(r.merges, func(a, b span) int { return cmp.Compare(a.first, b.first) })
	return r.merges, r.err
}

// repeater gives the value of a merged cell to each row that it covers.
type repeater struct {
	ahead []span
	open  []repeatedCell // from left to right
	spare []cell
}

type repeatedCell struct {
	cell
	last int64
}

func (p *repeater) fill(r *rows) {
	p.open = slices.DeleteFunc(p.open, func(c repeatedCell) bool { return c.last < r.number })
	if len(p.open) > 0 {
		p.spare = append(p.spare[:0], r.cells...)
		for _, c := range p.open {
			if _, taken := findCell(r.cells, c.column); !taken {
				p.spare, r.size = append(p.spare, c.cell), r.size+len(c.text)
			}
		}
		slices.SortFunc(p.spare, func(a, b cell) int { return a.column - b.column })
		r.cells, p.spare = p.spare, r.cells
	}
	for ; len(p.ahead) > 0 && p.ahead[0].first <= r.number; p.ahead = p.ahead[1:] {
		s := p.ahead[0]
		at, taken := slices.BinarySearchFunc(p.open, s.column, func(c repeatedCell, column int) int { return c.column - column })
		if c, found := findCell(r.cells, s.column); found && !taken && s.first == r.number {
			c.text = strings.Clone(c.text)
			p.open = slices.Insert(p.open, at, repeatedCell{c, s.last})
		}
	}
}

func findCell(cells []cell, column int) (cell, bool) {
	at, found := slices.BinarySearchFunc(cells, column, func(c cell, column int) int { return c.column - column })
	if !found {
		return cell{}, false
	}
	return cells[at], true
}

// checkMerges refuses a field's cell that is merged over several records. People
// see its value in each, which is right for a name and wrong for an amount.
func (s *source) checkMerges() error {
	for _, merge := range s.rows.merges {
		first, isRecord := slices.BinarySearch(s.recordRows, int32(merge.first))
		if !isRecord || first+1 == len(s.recordRows) || int64(s.recordRows[first+1]) > merge.last {
			continue
		}
		if i := slices.Index(s.columns, merge.column); i >= 0 {
			return &record.Error{
				Line: merge.first, Field: record.Safe(s.fields.Fields[i].Name),
				Problem: fmt.Sprintf("cell %s is merged over several records, down to row %d", cellName(merge.column, merge.first), merge.last),
				Remedy:  "set `merged` in the schema: repeat gives each record the value, and first leaves the others empty",
			}
		}
	}
	return nil
}
