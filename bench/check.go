package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
)

var errOutOfOrder = errors.New("out of order")

// checker compares an output with the first cards' results, a record at a time.
type checker struct {
	seen       []bool // by card, from 0
	count      int
	disordered bool
	expected   []byte
}

func newChecker(records int) *checker { return &checker{seen: make([]bool, records)} }

// add checks one record and returns its card's number. The order of its keys and the space between them are free.
func (c *checker) add(record []byte) (int, error) {
	c.count++
	n := c.count
	if c.expected = cardAt(n).result().appendJSON(c.expected[:0]); !bytes.Equal(record, c.expected) {
		var err error
		if n, err = identify(record); err != nil {
			return 0, fmt.Errorf("record %d, %.300s: %w", c.count, record, err)
		}
	}
	switch {
	case n > len(c.seen):
		return 0, fmt.Errorf("record %d was not in the input", c.count)
	case c.seen[n-1]:
		return 0, fmt.Errorf("record %d repeats row %d", c.count, n)
	}
	c.seen[n-1] = true
	c.disordered = c.disordered || n != c.count
	return n, nil
}

// identify returns the number of the card that record is the right result of.
func identify(record []byte) (int, error) {
	var got result
	decoder := json.NewDecoder(bytes.NewReader(record))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&got); err != nil {
		return 0, err
	}
	if rest := bytes.TrimSpace(record[decoder.InputOffset():]); len(rest) > 0 {
		return 0, fmt.Errorf("it is followed by %d more bytes", len(rest))
	}
	n, err := strconv.Atoi(strings.TrimPrefix(got.ID, "T"))
	if err != nil || n < 1 || len(got.ID) != 1+idDigits || got.ID[0] != 'T' {
		return 0, fmt.Errorf("no row has the id %q", got.ID)
	}
	if want := cardAt(n).result(); got != want {
		return 0, fmt.Errorf("it should be %s", want.appendJSON(nil))
	}
	return n, nil
}

func (c *checker) complete() bool { return c.count == len(c.seen) }

// verdict is for the end of the output.
func (c *checker) verdict(mustBeInOrder bool) error {
	switch {
	case !c.complete():
		return fmt.Errorf("%d of %d records are missing", len(c.seen)-c.count, len(c.seen))
	case c.disordered && mustBeInOrder:
		return errOutOfOrder
	}
	return nil
}

// addFile checks every line of an NDJSON file.
func (c *checker) addFile(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	lines := bufio.NewScanner(file)
	lines.Buffer(make([]byte, 256<<10), 0)
	for lines.Scan() {
		if _, err := c.add(lines.Bytes()); err != nil {
			return err
		}
	}
	return lines.Err()
}
