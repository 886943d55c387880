package flow

import "github.com/chute/chute/schemas"

// pieceSize is small, as each of a file's partners has an unfinished piece.
const pieceSize = 8 << 10

// Emit takes the next piece of a message, which it must not keep. The pieces
// depend on the message alone, and not on how its records were batched.
type Emit func(piece []byte, last bool) error

// Whole is the Emit that gives each message to take in one piece.
func Whole(take func(message []byte) error) Emit {
	var open []byte
	return func(piece []byte, last bool) error {
		if open = append(open, piece...); !last {
			return nil
		}
		message := open
		open = open[:0]
		return take(message)
	}
}

// cutter cuts what is written to it into pieces.
type cutter struct {
	emit Emit
	open []byte // the unfinished piece
	size int    // of the message so far
}

func (c *cutter) Write(data []byte) (int, error) {
	rest := data
	for len(c.open)+len(rest) > pieceSize {
		piece := rest[:pieceSize-len(c.open)]
		if rest = rest[len(piece):]; len(c.open) > 0 {
			piece = append(c.open, piece...)
			c.open = piece[:0]
		}
		if err := c.emit(piece, false); err != nil {
			return 0, err
		}
	}
	if needed := len(c.open) + len(rest); needed > cap(c.open) { // append would grow it in many more steps
		c.open = append(make([]byte, 0, min(max(needed, 4*cap(c.open)), pieceSize)), c.open...)
	}
	c.open, c.size = append(c.open, rest...), c.size+len(data)
	return len(data), nil
}

// end ends the message.
func (c *cutter) end() error {
	err := c.emit(c.open, true)
	c.open, c.size = c.open[:0], 0
	return err
}

// pieces is the Sink of a folder.
type pieces struct {
	framer schemas.Framer
	cutter cutter
	begun  bool
}

// NewPieces returns the sink of a delivery that has a FileName: one document,
// of which each piece is a message. No records give none.
func NewPieces(d *Delivery, emit Emit) Sink {
	each := func(piece []byte, _ bool) error { return emit(piece, true) }
	return &pieces{framer: d.newFramer(d.target.Document()), cutter: cutter{emit: each}}
}

func (p *pieces) Write(records schemas.Records, _ []int64) error {
	if !p.begun {
		p.begun = true
		if err := p.framer.Begin(&p.cutter); err != nil {
			return err
		}
	}
	return p.framer.Add(records)
}

func (p *pieces) Close() error {
	if !p.begun {
		return nil
	}
	err := p.framer.End()
	if err == nil {
		err = p.cutter.end()
	}
	*p = pieces{}
	return err
}
