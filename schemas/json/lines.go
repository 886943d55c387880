package json

import (
	"errors"
	"io"

	"github.com/chute/chute/schemas/internal/nested"
	"github.com/chute/chute/schemas/internal/text"
)

// lineWalker finds the records of ndjson. A piece keeps its line end, so that a cut-off line shows.
type lineWalker struct{ input }

func (w *lineWalker) Rewind() { w.window.At = 0 }

func (w *lineWalker) Step(o *nested.Outline) error {
	for window, limit := &w.window, w.schema.MaxRecord; ; {
		view, clipped := window.View(limit + len("\n"))
		line, _, ended := text.CutLine(view)
		switch {
		case ended:
			line = view[:len(line)+1]
		case clipped || len(line) > limit:
			return text.TooLong(window.LineAt(window.At), limit)
		default:
			if err := window.Fill(); err == nil {
				continue
			} else if !errors.Is(err, io.EOF) || line == "" {
				return err
			}
			line = window.Text[window.At:]
		}
		if blankAt(line, !ended) < len(line) {
			o.Record(line, window.LineAt(window.At))
		}
		window.At += len(line)
		return nil
	}
}

// blankAt is the length of the white space that view begins with, in which DOS's Ctrl-Z may count.
func blankAt(view string, mayEnd bool) int {
	at := 0
	for at < len(view) && (isSpace(view[at]) || mayEnd && view[at] == text.EndOfText[0]) {
		at++
	}
	return at
}
