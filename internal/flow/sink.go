package flow

import (
	"bufio"
	"io"

	"github.com/chute/chute/dynamic/mapping"
	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
)

// Sink takes one delivery's encoded records, in order. It is not closed after a failure.
type Sink interface {
	// Write takes records with the line of each. It must keep neither.
	Write(records schemas.Records, lines []int64) error
	Close() error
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

// Watcher is a Sink that also wants the values behind the bytes.
type Watcher interface {
	Sink
	// Watch comes before each Write, with the same records. It may keep only their rows.
	Watch(rows []Written, encoded schemas.Records) error
}

// Written is one record as a delivery's target got it.
type Written struct {
	record.Origin
	Row     []record.Value // with the fields of the delivery's Layout
	Action  mapping.Action
	Message string // of a stamped error
}
