package mapping

import (
	"bufio"
	"bytes"
	"cmp"
	"container/heap"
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

// section is where one write put its packed rows, each after its length.
type section struct{ offset, size int64 }

func onDisk(err error) error { return fmt.Errorf("sorting on disk: %w", err) }

func (s *scratch) write(dir string, space func() error, rows iter.Seq[[]byte]) (run section, err error) {
	if space != nil {
		if err := space(); err != nil {
			return run, onDisk(err)
		}
	}
	if s.file == nil {
		// It is always encrypted, which costs little beside the sorting.
		if s.file, err = spill.Create(dir, "chute-sort-", true); err != nil {
			return run, onDisk(err)
		}
		s.out = bufio.NewWriterSize(s.file, 256<<10)
		s.file.Unlink()
	}
	start := s.size
	for packed := range rows {
		n, _ := s.out.Write(append(binary.AppendUvarint(s.out.AvailableBuffer(), uint64(len(packed))), packed...)) // Flush returns the first error
		s.size += int64(n)
	}
	if err := s.out.Flush(); err != nil {
		return run, onDisk(err)
	}
	return section{start, s.size - start}, nil
}

// merge gives the rows of sorted runs in order.
func (s *scratch) merge(runs []section, give func(packed []byte) error) error {
	var open fronts
	for _, run := range runs {
		f := &front{section: run, in: bufio.NewReaderSize(io.NewSectionReader(s.file, run.offset, run.size), int(min(run.size, 32<<10)))}
		if more, err := f.next(); err != nil {
			return err
		} else if more {
			heap.Push(&open, f)
		}
	}
	for len(open) > 0 {
		if err := give(open[0].packed); err != nil {
			return err
		}
		if more, err := open[0].next(); err != nil {
			return err
		} else if more {
			heap.Fix(&open, 0)
		} else {
			heap.Pop(&open)
		}
	}
	return nil
}

func (s *scratch) close() {
	if s.file != nil {
		s.file.Close()
	}
}

// front is the next row of a run.
type front struct {
	section
	in          *bufio.Reader
	packed, key []byte
}

func (f *front) next() (more bool, err error) {
	size, err := binary.ReadUvarint(f.in)
	if err == io.EOF { //nolint:errorlint // a wrapped EOF is a failed read, not the end
		return false, nil
	}
	if err == nil {
		f.packed = slices.Grow(f.packed[:0], int(size))[:size]
		_, err = io.ReadFull(f.in, f.packed)
	}
	if err != nil {
		return false, onDisk(err)
	}
	f.key, _ = cutItem(f.packed)
	return true, nil
}

// fronts is a heap of the runs that have rows left.
type fronts []*front

func (f fronts) Len() int      { return len(f) }
func (f fronts) Swap(i, j int) { f[i], f[j] = f[j], f[i] }
func (f fronts) Less(i, j int) bool {
	return cmp.Or(bytes.Compare(f[i].key, f[j].key), cmp.Compare(f[i].offset, f[j].offset)) < 0
}
func (f *fronts) Push(run any) { *f = append(*f, run.(*front)) }
func (f *fronts) Pop() any {
	*f = (*f)[:len(*f)-1]
	return nil
}
