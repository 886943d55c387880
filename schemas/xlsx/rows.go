package xlsx

import (
	"errors"

	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas/internal/text"
)

// lastRow leaves room for LibreOffice's largest sheets.
const lastRow = 16 * maxRows

// rows reads a sheet from the top.
type rows struct {
	number int64  // of the current row, from 1
	cells  []cell // those that hold something, from left to right
	size   int    // of their text
	// arena holds the cells' text. Unless the caller lends one, that lasts for one row.
	arena  *record.Arena
	merges []span // known at the end
	err    error

	book      *workbook
	sheet     sheet
	part      part
	own       record.Arena
	content   []byte
	repeated  *repeater
	delivered int64 // the size of all rows, which shared text can make larger than the file unpacked
	ended     bool
}

func (b *workbook) newRows(s sheet) *rows {
	r := &rows{book: b, sheet: s}
	r.arena = &r.own
	return r
}

// next goes to the next row that has a value. At the end, err says whether the whole sheet was sound.
func (r *rows) next() bool {
	for !r.ended {
		r.own.Reset()
		switch found, err := r.advance(); {
		case err != nil:
			r.fail(err)
		case !found:
			r.ended = true
		case r.filled() > 0:
			if r.repeated != nil {
				r.repeated.fill(r)
			}
			return r.spend(r.size)
		default:
			r.spend(r.size)
		}
	}
	return false
}

// spend counts so many bytes of the current row against the limits.
func (r *rows) spend(size int) bool {
	if r.delivered += int64(size); r.delivered > r.book.maxUnpacked {
		r.fail(r.book.tooLarge())
	} else if r.size > r.book.MaxRecord {
		r.fail(text.TooLong(0, r.book.MaxRecord))
	}
	return !r.ended
}

func (r *rows) fail(err error) {
	r.ended, r.err = true, asDamage(err, "the sheet "+r.sheet.String())
	if fault, ok := errors.AsType[*record.Error](r.err); ok {
		fault.Line = r.number
	}
}

// close is for a reading that stops early. It only lets buffers be reused.
func (r *rows) close() {
	if r.ended = true; r.part.Closer != nil {
		r.part.Close()
	}
}

func (r *rows) filled() (count int) {
	for i := range r.cells {
		if !r.cells[i].isBlank() {
			count++
		}
	}
	return count
}

func (r *rows) advance() (found bool, err error) {
	if r.part.Scanner == nil {
		if err := r.begin(); err != nil {
			return false, err
		}
	}
	switch found, err = r.part.child(); {
	case err != nil:
		return false, err
	case !found:
		return false, r.end()
	case r.part.Name != "row":
		return false, r.stray()
	}
	return true, r.readRow()
}

func (r *rows) begin() (err error) {
	r.part, err = r.book.open(r.sheet.part)
	for err == nil {
		switch found, err := r.part.child(); {
		case err != nil:
			return err
		case !found:
			return damaged("the sheet %s lacks its list of rows", r.sheet)
		case r.part.Name == "sheetData":
			return nil
		}
		err = r.part.Skip()
	}
	return err
}

// end reads what follows the rows, up to the checksum.
func (r *rows) end() error {
	p := r.part
	err := p.children(func() error {
		switch p.Name {
		case "sheetData":
			return r.stray()
		case "mergeCells":
			return p.children(r.readMerge)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return p.finish()
}

// stray is the error for an element that could hide values.
func (r *rows) stray() error {
	return damaged("the sheet %s has a stray <%s>", r.sheet, record.Show(r.part.Name, false))
}

func (r *rows) readRow() error {
	p, previous := r.part, r.number
	written, numbered := p.Attr("r")
	if r.number++; numbered {
		number, ok := parseCount(written)
		if !ok || int64(number) <= previous {
			return damaged("the rows of the sheet %s are out of order", r.sheet)
		}
		r.number = int64(number)
	}
	if r.number > lastRow {
		return damaged("the sheet %s has more rows than a sheet can", r.sheet)
	}
	r.cells, r.size = r.cells[:0], 0
	for column := -1; ; {
		switch found, err := p.child(); {
		case !found:
			return err
		case p.Name == "extLst":
			if err := p.Skip(); err != nil {
				return err
			}
			continue
		case p.Name != "c":
			return r.stray()
		}
		place, kind, style := cellAttributes(p)
		at, row, ok := column+1, r.number, true
		if place != "" {
			if at, row, ok = parsePlace(place); !numbered && column < 0 && row > previous {
				r.number = row
			}
		}
		if !ok || at <= column || at >= maxColumns || row != r.number {
			return damaged("the cells of the sheet %s are out of order", r.sheet)
		}
		column = at
		if err := r.readCell(column, kind, style); err != nil {
			return err
		}
		if r.size > r.book.MaxRecord {
			return text.TooLong(0, r.book.MaxRecord)
		}
	}
}
