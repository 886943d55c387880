package mapping

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"iter"
	"os"
	"slices"
)

// scratch is one file that holds the sorted runs of all of a room's sorters.
type scratch struct {
	file *os.File
	size int64
}

// scratchRun reads back what one write wrote.
type scratchRun struct {
	key, row []byte // as next left them

	offset  int64
	left    int
	section *io.SectionReader
	in      *bufio.Reader
}

func (s *scratch) write(dir string, rows iter.Seq2[[]byte, []byte]) (run *scratchRun, err error) {
	if s.file == nil {
		if s.file, err = os.CreateTemp(dir, "chute-sort-"); err != nil {
			return nil, err
		}
		// Where an open file can be removed, not even a crash leaves its records behind.
		os.Remove(s.file.Name())
	}
	run = &scratchRun{offset: s.size}
	out, sizes := bufio.NewWriterSize(s.file, 256<<10), make([]byte, 8)
	for key, row := range rows {
		binary.LittleEndian.PutUint64(sizes, uint64(len(key))<<32|uint64(len(row)))
		for _, part := range [...][]byte{sizes, key, row} {
			n, _ := out.Write(part) // Flush returns the first error
			s.size += int64(n)
		}
		run.left++
	}
	if err := out.Flush(); err != nil {
		return nil, fmt.Errorf("sorting on disk: %w", err)
	}
	run.section = io.NewSectionReader(s.file, run.offset, s.size-run.offset)
	return run, nil
}

func (r *scratchRun) next() (more bool, err error) {
	if r.left--; r.left < 0 {
		return false, nil
	}
	if r.in == nil {
		r.in = bufio.NewReaderSize(r.section, 32<<10)
	}
	buffer := slices.Grow(r.key[:0], 8)[:8]
	if _, err = io.ReadFull(r.in, buffer); err == nil {
		sizes := binary.LittleEndian.Uint64(buffer)
		keySize, total := int(sizes>>32), int(sizes>>32)+int(uint32(sizes))
		buffer = slices.Grow(buffer[:0], total)[:total]
		r.key, r.row = buffer[:keySize], buffer[keySize:]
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
		os.Remove(s.file.Name())
	}
}
