package check

import (
	"bufio"
	"bytes"
	"io"
	"strconv"
	"strings"

	"github.com/chute/chute/torture/input"
)

// Message is a stored message, with the values of its headers.
type Message struct {
	Queue                    string
	Sequence                 uint64
	ID, Count, Partner, File string
	Body                     []byte
}

// Message checks a queue's next one.
func (c *Checker) Message(m Message) {
	c.report.Messages++
	p := c.place(m.Queue)
	var of *delivery
	records := 0
	for line := range bytes.Lines(m.Body) {
		d := c.record(p, bytes.TrimSuffix(line, []byte("\n")))
		if records++; of == nil {
			of = d
		} else if d != nil && d != of {
			c.found(Mislabelled, 1, "message %d on %s mixes two deliveries", m.Sequence, m.Queue)
		}
	}
	if records == 0 {
		c.found(Unexpected, 1, "message %d on %s is empty", m.Sequence, m.Queue)
	}
	if of != nil {
		c.label(of, m, records)
	}
}

// label checks a message's headers and size.
func (c *Checker) label(d *delivery, m Message, records int) {
	dot := max(0, strings.LastIndexByte(m.ID, '.'))
	if d.messages++; d.messages == 1 {
		d.id, d.first = m.ID[:dot], m.Sequence
	}
	d.last = m.Sequence
	size, count := d.route.PerMessage, d.route.Messages(d.share.Records)
	if m.ID[:dot] != d.id || m.ID[dot:] != "."+strconv.Itoa(d.messages) || m.Count != strconv.Itoa(count) ||
		m.Partner != d.partner.Name || records != min(size, d.share.Records-(d.messages-1)*size) ||
		m.File != c.files[d.file].Name() {
		c.found(Mislabelled, 1, "message %d on %s is %s of %s, for %s from %s, with %d records; it should be %s.%d of %d, for %s from %s",
			m.Sequence, m.Queue, m.ID, m.Count, m.Partner, m.File, records, d.id, d.messages, count, d.partner.Name, c.files[d.file].Name())
	}
}

// Row checks the table's next one, given as JSON.
func (c *Checker) Row(text []byte) { c.record(c.place(input.Table), text) }

// Document checks the next file that appeared in the folder, which must be one whole delivery.
func (c *Checker) Document(name string, content io.Reader) error {
	p, lines := c.place(input.Folder), bufio.NewScanner(content)
	var of *delivery
	records := 0
	for ; lines.Scan(); records++ {
		if d := c.record(p, lines.Bytes()); of == nil {
			of = d
		}
	}
	if records == 0 {
		c.found(Unexpected, 1, "the folder got an empty file %s", name)
	}
	if of == nil {
		return lines.Err()
	}
	if want := c.files[of.file].Stem() + "-" + of.partner.Name + ".ndjson"; name != want || records != of.share.Records {
		c.found(Mislabelled, 1, "the folder got %s with %d records; it should be %s with %d", name, records, want, of.share.Records)
	}
	return lines.Err()
}
