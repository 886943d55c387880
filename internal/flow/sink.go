package flow

import (
	"bufio"
	"fmt"
	"io"

	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
)

// Sink takes one delivery's encoded records, in order. It is not closed after a failure.
type Sink interface {
	Write(Records) error
	Close() error
}

// Records is encoded records, one after another. A sink must not keep them.
type Records struct {
	data  []byte
	start int // of the first record in data
	ends  []int
	lines []int64
}

func (r *Records) reset() { r.data, r.ends, r.lines = r.data[:0], r.ends[:0], r.lines[:0] }

// add takes data back, longer by one record.
func (r *Records) add(data []byte, line int64) {
	r.data, r.ends, r.lines = data, append(r.ends, len(data)), append(r.lines, line)
}

func (r *Records) slice(from, count int) Records {
	part := Records{data: r.data, ends: r.ends[from : from+count], lines: r.lines[from : from+count]}
	if from > 0 {
		part.start = r.ends[from-1]
	}
	return part
}

// Packer is the Sink of a queue: it frames records as messages.
type Packer struct {
	// Largest is the size of the largest message, and LargestLine the line of its first record.
	Largest     int
	LargestLine int64
	Messages    int64

	queue      string
	framing    schemas.Framing
	perMessage int
	limit      int
	emit       func(head, body, tail []byte) error

	open     []byte // the records of the unfinished message
	inOpen   int
	openLine int64
}

// NewPacker returns a packer that refuses a message of more than limit bytes.
func NewPacker(d *Delivery, limit int, emit func(head, body, tail []byte) error) *Packer {
	framing, perMessage := d.target.Message()
	return &Packer{queue: d.Queue.Subject, framing: framing, perMessage: perMessage, limit: limit, emit: emit}
}

// Write implements Sink.
func (p *Packer) Write(records Records) error {
	start := records.start
	for i, end := range records.ends {
		body := records.data[start:end]
		if start = end; p.inOpen == 0 {
			p.openLine = records.lines[i]
		} else {
			p.open = append(p.open, p.framing.Between...)
		}
		if p.inOpen++; p.perMessage != 1 {
			p.open = append(p.open, body...)
			body = p.open
		}
		if size := len(p.framing.Head) + len(body) + len(p.framing.Tail); size > p.Largest {
			p.Largest, p.LargestLine = size, p.openLine
			if fault := p.Fit(p.limit); fault != nil {
				return fault
			}
		}
		if p.inOpen == p.perMessage {
			if err := p.send(body); err != nil {
				return err
			}
		}
	}
	return nil
}

// Close implements Sink.
func (p *Packer) Close() (err error) {
	if p.inOpen > 0 {
		err = p.send(p.open)
	}
	p.open = nil
	return err
}

func (p *Packer) send(body []byte) error {
	p.Messages++
	p.open, p.inOpen = p.open[:0], 0
	return p.emit(p.framing.Head, body, p.framing.Tail)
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
	out     *bufio.Writer
	framing schemas.Framing
	next    []byte // what goes before the next record
	begun   bool
}

// NewDocument begins a document. If out already has its head, say whether it has records too.
func NewDocument(out io.Writer, framing schemas.Framing, hasHead, hasRecords bool) *Document {
	d := &Document{out: bufio.NewWriterSize(out, 32<<10), framing: framing, begun: hasHead}
	if hasRecords {
		d.next = framing.Between
	}
	return d
}

// The writer keeps its first error for Flush.
func (d *Document) put(data []byte) { _, _ = d.out.Write(data) }

func (d *Document) begin() {
	if !d.begun {
		d.put(d.framing.Head)
		d.begun = true
	}
}

// Write implements Sink.
func (d *Document) Write(records Records) error {
	d.begin()
	start, ends := records.start, records.ends
	if len(d.framing.Between) == 0 {
		ends = ends[len(ends)-1:]
	}
	for _, end := range ends {
		d.put(d.next)
		d.put(records.data[start:end])
		start, d.next = end, d.framing.Between
	}
	return d.out.Flush()
}

// Close implements Sink.
func (d *Document) Close() error {
	d.begin()
	d.put(d.framing.Tail)
	return d.out.Flush()
}
