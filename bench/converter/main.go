// Converter is the benchmark's limit for conversion: it turns the benchmark's
// card file into NDJSON on standard output, on every core, and can do nothing
// else. It trusts its input, and knows that no field holds a line end.
//
//	converter FILE
package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"sync"

	"golang.org/x/sync/errgroup"
)

// chunkBytes keeps a chunk and its output in a core's own cache.
const chunkBytes = 128 << 10

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: converter FILE")
		os.Exit(2)
	}
	in, err := os.Open(os.Args[1])
	if err == nil {
		err = convert(in, os.Stdout)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func convert(in io.Reader, out io.Writer) error {
	source := &splitter{in: in}
	var workers errgroup.Group
	// The spare workers use a core while its worker waits for its turn to write.
	for range 2 * runtime.GOMAXPROCS(0) {
		workers.Go(func() error {
			buffer, output := make([]byte, chunkBytes), make([]byte, 0, 3*chunkBytes)
			for {
				c, err := source.next(buffer)
				if err != nil || c.written == nil {
					return err
				}
				output = appendRows(output[:0], c.rows)
				if c.turn != nil {
					<-c.turn
				}
				_, err = out.Write(output)
				if close(c.written); err != nil {
					return err
				}
			}
		})
	}
	return workers.Wait()
}

// chunk is whole rows. Its turn comes when the one before it is written.
type chunk struct {
	rows          []byte
	turn, written chan struct{}
}

type splitter struct {
	mu      sync.Mutex
	in      io.Reader
	partial []byte
	latest  chan struct{}
}

// next returns the zero chunk at the end of the file.
func (s *splitter) next(buffer []byte) (chunk, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	kept := copy(buffer, s.partial)
	n, err := io.ReadFull(s.in, buffer[kept:])
	if errors.Is(err, io.EOF) {
		return chunk{}, nil
	} else if err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
		return chunk{}, err
	}
	end := bytes.LastIndexByte(buffer[:kept+n], '\n') + 1
	s.partial = append(s.partial[:0], buffer[end:kept+n]...)
	c := chunk{rows: buffer[:end], turn: s.latest, written: make(chan struct{})}
	if s.latest == nil {
		_, c.rows = cut(c.rows, '\n') // the header
	}
	s.latest = c.written
	return c, nil
}
