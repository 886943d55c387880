package excerpt

import (
	"context"
	"io"
	"slices"
	"strings"

	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
	"github.com/chute/chute/schemas/internal/text"
)

const (
	noteBinary  = "The record is not shown: this format has no lines of text, and its fields could not be read with certainty."
	noteNotText = "The line is not shown: it is not text in the schema's encoding, so nothing in it can be masked."
	noteShape   = "Only the line's shape is shown, with x for letters and # for digits: it may hold sensitive values, and its fields can't be told apart with certainty."
	noteShifted = "Other fields show only their shape, with x for letters and # for digits: if the values have shifted, a sensitive one may be in any of them."
	noteUnread  = "What the schema does not read is hidden."
	noteCards   = "Digits that could be part of a card number are hidden."
	noteCut     = "Only the start of the line is shown."
)

// quoteCut shows a record of a format with cells. If it is aligned, its values are in their own cells.
func (q *quoter) quoteCut(cut schemas.Cut, layout record.Layout, aligned bool, faults []*record.Error) Excerpt {
	l := newLine(cut.Text)
	if !aligned || q.mayOverlapSkippedSecret() {
		return l.loosely(q.secret || slices.ContainsFunc(cut.Cells, func(c schemas.Cell) bool { return c.Field == schemas.Unread }))
	}
	if !l.isText() {
		return Excerpt{Note: noteNotText}
	}
	var notes []string
	var cards []schemas.Span
	var secrets int
	for _, cell := range cut.Cells {
		value := cut.Text[cell.Start:cell.End]
		if cell.Field < 0 {
			if strings.TrimSpace(value) != "" {
				l.hide(cell.Span)
				notes = []string{noteUnread}
			}
			continue
		}
		l.name(cell.Span, record.Safe(layout[cell.Field].Name))
		if q.isSecret(layout[cell.Field]) {
			l.hide(cell.Span)
			if secrets++; record.MaskCards(value) != value {
				cards = append(cards, cell.Span)
			}
		}
	}
	// A card that is just where it should be shows that nothing has moved.
	if q.mayHaveShifted(faults) && (secrets == 0 || len(cards) < secrets) {
		l.hideCards(cards)
		l.keepShape(faults[0].Field)
		notes = append(notes, noteShifted)
	}
	return l.excerpt(cards, notes...)
}

// mayOverlapSkippedSecret is true where a field could be placed over a sensitive one that is skipped, and so has no cell.
func (q *quoter) mayOverlapSkippedSecret() bool {
	var skipped, placed bool
	for _, f := range q.Definition.Fields {
		skipped, placed = skipped || f.Value.Skip && f.Value.Sensitive, placed || f.Value.Start != nil
	}
	return skipped && placed
}

// loosely shows a line whose fields are not known.
func (l *line) loosely(secret bool) Excerpt {
	switch {
	case !l.isText():
		return Excerpt{Note: noteNotText}
	case secret:
		l.keepShape("")
		return l.excerpt(nil, noteShape)
	}
	return l.excerpt(nil)
}

// excerpt hides whatever could be a card, beside those that are known, and gives the line.
func (l *line) excerpt(cards []schemas.Span, notes ...string) Excerpt {
	if l.hideCards(cards) {
		notes = append(notes, noteCards)
	}
	if len(l.characters) > maxShown {
		l.characters, notes = l.characters[:maxShown], append(notes, noteCut)
	}
	return Excerpt{Text: l.parts(), Note: strings.Join(notes, " ")}
}

// quoteLines shows the lines at which no record could be read.
func (q *quoter) quoteLines(ctx context.Context, content io.Reader, places []Place) error {
	charset, err := text.CharsetNamed(q.Definition.Encoding)
	if err != nil {
		return err
	}
	in, err := text.Open(content, q.Size, charset, maxLineBytes)
	if err != nil {
		return err
	}
	slices.SortFunc(places, func(a, b Place) int { return int(a.Line - b.Line) })
	var chunk schemas.Chunk
	for len(places) > 0 && ctx.Err() == nil {
		if err := in.Next(&chunk, lineSplitter{}, 0); err != nil {
			return err
		}
		// The first chunk to reach a line has its start.
		data, number := text.Of(chunk.Data), chunk.Line
		for data != "" && len(places) > 0 && places[0].Line <= in.Line {
			var one string
			for one, data, _ = text.CutLine(data); len(places) > 0 && places[0].Line == number; places = places[1:] {
				q.found[places[0]] = newLine(one).loosely(q.secret)
			}
			number++
		}
	}
	return ctx.Err()
}

// lineSplitter cuts after a line, or within one that is longer than is ever shown.
type lineSplitter struct{}

func (lineSplitter) Reset() {}

func (lineSplitter) Scan(data []byte) int {
	if end := text.AfterLastLine(data); len(data)-end < maxLineBytes {
		return end
	}
	return len(data)
}

func (lineSplitter) TooLong(_ []byte, line int64, limit int) *record.Error {
	return text.TooLong(line, limit)
}
