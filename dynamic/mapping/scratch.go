package mapping

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"iter"
	"slices"

	"github.com/chute/chute/spill"
)

// scratch is one file that holds the sorted runs of all of a room's sorters.
type scratch struct {
	file *spill.File
	out  *bufio.Writer
	size int64
}

// section is where one write put its rows.
type section struct{ offset, size int64 }

// scratchRun reads back what one write wrote.
type scratchRun struct {
	key, row []byte // as next left them

	section // size is what is left
	in      *bufio.Reader
}

func (s *scratch) write(dir string, space func() error, rows iter.Seq2[[]byte, []byte]) (run section, err error) {
	if space != nil {
		if err := space(); err != nil {
			return run, fmt.Errorf("sorting on disk: %w", err)
		}
	}
	if s.file == nil {
		// It is always encrypted, which costs little beside the sorting.
		if s.file, err = spill.Create(dir, "chute-sort-", true); err != nil {
			return run, fmt.Errorf("sorting on disk: %w", err)
		}
		s.out = bufio.NewWriterSize(s.file, 256<<10)
		s.file.Unlink()
	}
	start, sizes := s.size, make([]byte, 8)
	for key, row := range rows {
		binary.LittleEndian.PutUint64(sizes, uint64(len(key))<<32|uint64(len(row)))
		for _, part := range [...][]byte{sizes, key, row} {
			n, _ := s.out.Write(part) // Flush returns the first error
			s.size += int64(n)
		}
	}
	if err := s.out.Flush(); err != nil {
		return run, fmt.Errorf("sorting on disk: %w", err)
	}
	return section{start, s.size - start}, nil
}

func (s *scratch) read(run section) *scratchRun {
	return &scratchRun{section: run, in: bufio.NewReaderSize(io.NewSectionReader(s.file, run.offset, run.size), int(min(run.size, 32<<10)))}
}

func (r *scratchRun) next() (more bool, err error) {
	if r.size == 0 {
		return false, nil
	}
	buffer := slices.Grow(r.key[:0], 8)[:8]
	if _, err = io.ReadFull(r.in, buffer); err == nil {
		sizes := binary.LittleEndian.Uint64(buffer)
		keySize, total := int(sizes>>32), int(sizes>>32)+int(uint32(sizes))
		buffer = slices.Grow(buffer[:0], total)[:total]
		r.key, r.row, r.size = buffer[:keySize], buffer[keySize:], r.size-int64(8+total)
		_, err = io.ReadFull(r.in, buffer)
	}
	if err != nil {
		return false, fmt.Errorf("sorting on disk: %w", err)
	}
	return true, nil
}

func (s *scratch) close() {
	if s.file != nil {
		s.file.Close()
	}
}
