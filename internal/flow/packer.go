package flow

import (
	"fmt"

	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
)

// Packer is the Sink of a queue or a table: it frames records as messages.
type Packer struct {
	Messages int64

	queue      string
	framer     schemas.Framer
	perMessage int
	limit      int

	open     cutter // the unfinished message
	inOpen   int
	openLine int64

	largest     int   // of the messages' sizes
	largestLine int64 // of that one's first record
}

// NewPacker returns a packer that refuses a message of more than limit bytes.
func NewPacker(d *Delivery, limit int, emit Emit) *Packer {
	framing, perMessage := d.target.Message()
	return &Packer{queue: d.Queue.Subject, framer: d.newFramer(framing), perMessage: perMessage, limit: limit, open: cutter{emit: emit}}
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
	p.open, p.framer = cutter{}, nil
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
	return p.open.end()
}

func (p *Packer) measure() error {
	if p.open.size > p.largest {
		p.largest, p.largestLine = p.open.size, p.openLine
		if fault := p.Fit(p.limit); fault != nil {
			return fault
		}
	}
	return nil
}

// Fit says so if a message is larger than room.
func (p *Packer) Fit(room int) *record.Error {
	if p.largest <= room {
		return nil
	}
	fault := &record.Error{
		Line:    p.largestLine,
		Problem: fmt.Sprintf("the message for %s that begins here is too large: it has %d bytes or more, and the size limit leaves room for %d", p.queue, p.largest, room),
		Remedy:  "raise the NATS server's max_payload or the stream's max_msg_size, then retry the run",
	}
	if p.perMessage != 1 {
		fault.Remedy = "lower per_message in the target schema, or " + fault.Remedy
	}
	return fault
}
