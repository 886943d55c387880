package text

import "io"

// Raw is an open file whose bytes are taken as they are.
type Raw struct{ in Input }

// OpenRaw is Open without an encoding.
func OpenRaw(r io.Reader, size int64) *Raw { return &Raw{Input{r: r, left: size, waits: size <= 0}} }

// Append adds up to want bytes: that many from a file, and what is there from a pipe.
func (r *Raw) Append(data []byte, want int) ([]byte, error) { return r.in.read(data, want) }

// Ended reports whether Append has met the end.
func (r *Raw) Ended() bool { return r.in.ended }

// Waits reports whether Append may block.
func (r *Raw) Waits() bool { return r.in.waits }
