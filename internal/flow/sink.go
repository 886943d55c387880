package flow

import (
	"bufio"
	"bytes"
	"fmt"
	"io"

	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
)

// Sink takes one delivery's encoded records, in order. It is not closed after a failure.
type Sink interface {
	// Write takes records with the line of each. It must keep neither.
	Write(records schemas.Records, lines []int64) error
	Close() error
}

// Packer is the Sink of a queue: it frames records as messages.
type Packer struct {
	// Largest is the size of the largest message, and LargestLine the line of its first record.
	Largest     int
	LargestLine int64
	Messages    int64

	queue      string
	framer     schemas.Framer
	perMessage int
	limit      int
	emit       func(message []byte) error

	open     bytes.Buffer // the unfinished message
	inOpen   int
	openLine int64
}

// NewPacker returns a packer that refuses a message of more than limit bytes.
func NewPacker(d *Delivery, limit int, emit func(message []byte) error) *Packer {
	framing, perMessage := d.target.Message()
	return &Packer{queue: d.Queue.Subject, framer: d.newFramer(framing), perMessage: perMessage, limit: limit, emit: emit}
}

func (d *Delivery) newFramer(framing schemas.Framing) schemas.Framer {
	return framing.NewFramer(d.frame.Values())
}

// Write implements Sink.
func (p *Packer) Write(records schemas.Records, lines []int64) (err error) {
	for from := 0; from < len(lines) && err == nil; {
		if p.inOpen == 0 {
			p.openLine = lines[from]
			if err := p.framer.Begin(&p.open); err != nil {
				return err
			}
		}
		count := len(lines) - from
		if p.perMessage > 0 {
			count = min(count, p.perMessage-p.inOpen)
		}
		if err := p.framer.Add(records.Slice(from, count)); err != nil {
			return err
		}
		if from, p.inOpen = from+count, p.inOpen+count; p.inOpen == p.perMessage {
			err = p.send()
		} else {
			err = p.measure()
		}
	}
	return err
}

// Close implements Sink.
func (p *Packer) Close() (err error) {
	if p.inOpen > 0 {
		err = p.send()
	}
	p.open, p.framer = bytes.Buffer{}, nil
	return err
}

func (p *Packer) send() error {
	if err := p.framer.End(); err != nil {
		return err
	}
	if err := p.measure(); err != nil {
		return err
	}
	p.Messages, p.inOpen = p.Messages+1, 0
	return p.emit(p.open.Next(p.open.Len()))
}

func (p *Packer) measure() error {
	if p.open.Len() > p.Largest {
		p.Largest, p.LargestLine = p.open.Len(), p.openLine
		if fault := p.Fit(p.limit); fault != nil {
			return fault
		}
	}
	return nil
}

// Fit says so if a message is larger than room.
func (p *Packer) Fit(room int) *record.Error {
	if p.Largest <= room {
		return nil
	}
	fault := &record.Error{
		Line:    p.LargestLine,
		Problem: fmt.Sprintf("the message for %s that begins here is too large: it has %d bytes or more, and the size limit leaves room for %d", p.queue, p.Largest, room),
		Remedy:  "raise the NATS server's max_payload or the stream's max_msg_size, then retry the run",
	}
	if p.perMessage != 1 {
		fault.Remedy = "lower per_message in the target schema, or " + fault.Remedy
	}
	return fault
}

// Document is the Sink of a file: it frames all records as one document.
type Document struct {
	out    *bufio.Writer
	framer schemas.Framer
}

// NewDocument begins a document. Nothing reaches out before the first Write or Close.
func NewDocument(d *Delivery, framing schemas.Framing, out io.Writer) (*Document, error) {
	document := &Document{out: bufio.NewWriterSize(out, 32<<10), framer: d.newFramer(framing)}
	return document, document.framer.Begin(document.out)
}

// Write implements Sink.
func (d *Document) Write(records schemas.Records, _ []int64) error {
	if err := d.framer.Add(records); err != nil {
		return err
	}
	return d.out.Flush()
}

// Close implements Sink.
func (d *Document) Close() error {
	if err := d.framer.End(); err != nil {
		return err
	}
	return d.out.Flush()
}
