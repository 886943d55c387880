package schemas

import (
	"io"
	"iter"

	"github.com/chute/chute/record"
)

// Framing is what makes a whole document of encoded records. Goroutines share it.
type Framing interface {
	// NewFramer returns a framer for one delivery, whose formulas see the given context.
	NewFramer(context []record.Value) Framer
}

// Framer writes documents one after another: Begin, any number of Add, End.
// The same records always give the same bytes, however they are divided among
// calls. A *record.Error fails the file; any other error is the writer's.
type Framer interface {
	Begin(w io.Writer) error
	Add(records Records) error
	End() error
}

// Records is what Encode made of one or more records, one after another. It is borrowed.
type Records struct {
	Data  []byte
	Start int   // of the first record in Data
	Ends  []int // of each
}

// Slice is count of the records, beginning with the one at from.
func (r Records) Slice(from, count int) Records {
	if from > 0 {
		r.Start = r.Ends[from-1]
	}
	r.Ends = r.Ends[from : from+count]
	return r
}

// All lists the records.
func (r Records) All() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for i, start := 0, r.Start; i < len(r.Ends) && yield(r.Data[start:r.Ends[i]]); i++ {
			start = r.Ends[i]
		}
	}
}

// Punctuation is a Framing that does not depend on the records, so that more
// can be added to a document that is finished.
type Punctuation struct {
	Head, Between, Tail []byte
	Binary              bool // its bytes are not ASCII's, so none of them is taken for a line end
}

// NewFramer implements Framing.
func (p Punctuation) NewFramer([]record.Value) Framer { return &punctuator{Punctuation: p} }

type punctuator struct {
	Punctuation
	w    io.Writer
	next []byte // what goes before the next record
	err  error
}

func (p *punctuator) put(data []byte) error {
	if len(data) > 0 && p.err == nil {
		_, p.err = p.w.Write(data)
	}
	return p.err
}

func (p *punctuator) Begin(w io.Writer) error {
	p.w, p.next, p.err = w, nil, nil
	return p.put(p.Head)
}

func (p *punctuator) Add(records Records) error {
	if len(p.Between) == 0 {
		records.Ends = records.Ends[len(records.Ends)-1:] // so they go as one
	}
	for encoded := range records.All() {
		_ = p.put(p.next) // the next put returns its error
		if err := p.put(encoded); err != nil {
			return err
		}
		p.next = p.Between
	}
	return nil
}

func (p *punctuator) End() error { return p.put(p.Tail) }
