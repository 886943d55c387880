package text

import (
	"errors"
	"io"

	"github.com/chute/chute/record"
)

// ErrWouldWait is what an impatient Window gives instead of reading a pipe.
var ErrWouldWait = errors.New("the input has no more for now")

// Window is the part of a file that a parser is looking at. The parser takes
// one whole token at a time, and calls Fill and starts over if it runs out.
type Window struct {
	Text      string // valid until Fill
	At        int    // the first byte that is not yet taken
	Impatient bool   // Fill must not wait for a pipe
	Pinned    int    // if not 0, Fill keeps up to this much of what was taken, so that At can be set back

	in      *Input // nil if Text is all there is
	line    int64  // at counted
	counted int
}

// Window takes over what is left of the input.
func (in *Input) Window() Window { return Window{Text: Of(in.held), in: in, line: in.Line} }

// WindowOn shows text that begins on the given line.
func WindowOn(text string, line int64) Window { return Window{Text: text, line: line} }

// Recode reads the file in another encoding than UTF-8. Nothing may have been taken.
func (w *Window) Recode(charset *Charset) {
	w.in.Charset = charset
	w.in.startDecoding()
	*w = w.in.Window()
}

// View is up to limit bytes from At on, and whether more than that are held.
func (w *Window) View(limit int) (view string, clipped bool) {
	if view = w.Text[w.At:]; len(view) > limit {
		return view[:limit], true
	}
	return view, false
}

// Fill adds to Text, and may drop what was taken. It returns io.EOF if there is no more.
func (w *Window) Fill() (err error) {
	in := w.in
	switch {
	case in == nil || in.ended:
		return io.EOF
	case w.Impatient && in.waits:
		return ErrWouldWait
	case w.Pinned > 0 && w.At > w.Pinned:
		return &record.Error{
			Line: w.LineAt(w.At), Problem: "no record is near enough to the start of the file to show its layout",
			Remedy: "give the schema a `path` and `fields`, or raise its `look_ahead`", Limit: true,
		}
	case w.At > 1 && w.Pinned == 0:
		taken := w.At - 1 // one byte stays, as it may be half of a CRLF
		w.LineAt(w.At)
		in.held, w.At, w.counted = append(in.held[:0], in.held[taken:]...), 1, 1
	}
	// A long token is doubled before it is parsed again, so that time stays linear.
	before, unread := len(in.held), len(in.held)-w.At
	for enough := false; !enough && !in.ended && err == nil; enough = unread < chunkSize || len(in.held) >= before+unread {
		in.held, err = in.read(in.held, max(chunkSize, before+unread-len(in.held)))
	}
	if w.Text = Of(in.held); err == nil && len(in.held) == before {
		return io.EOF
	}
	return err
}

// LineAt is the line of a position in Text. It costs as much as the distance from the last call's.
func (w *Window) LineAt(at int) int64 {
	from, to, sign := w.counted, at, int64(1)
	if at < from {
		from, to, sign = at, from, -1
	}
	lines := Lines(w.Text[from:to])
	if from > 0 && from < to && w.Text[from] == '\n' && w.Text[from-1] == '\r' {
		lines--
	}
	w.line, w.counted = w.line+sign*lines, at
	return w.line
}
