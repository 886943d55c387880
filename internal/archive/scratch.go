package archive

import (
	"bytes"
	"fmt"

	"github.com/chute/chute/spill"
)

const scratchMemory = 1 << 20

// Scratch keeps bytes for a while: in memory while they are few, and then in a
// private file on the archive's disk, which leaves its reserve free.
type Scratch struct {
	room   room
	memory []byte
	file   *spill.File
	size   int64
}

// NewScratch returns an empty scratch, which ends with Close.
func (a *Archive) NewScratch() *Scratch { return &Scratch{room: room{archive: a}} }

// Size is how many bytes were written.
func (s *Scratch) Size() int64 { return s.size }

// Write appends. After an error the scratch is of no more use.
func (s *Scratch) Write(data []byte) (int, error) {
	if s.size += int64(len(data)); s.size <= scratchMemory {
		s.memory = append(s.memory, data...)
		return len(data), nil
	}
	if err := s.room.claim(int64(len(data))); err != nil {
		return 0, err
	}
	if s.file == nil {
		if err := s.spill(); err != nil {
			return 0, fmt.Errorf("write to the archive: %w", err)
		}
	}
	return s.file.Write(data)
}

func (s *Scratch) spill() (err error) {
	a := s.room.archive
	if s.file, err = a.Spill(a.path(unsealed), a.owner+".scratch-"); err != nil {
		return err
	}
	s.file.Unlink()
	_, err = s.file.Write(s.memory)
	s.memory = nil
	return err
}

// Spill makes a temporary file in any folder, which is encrypted if the archive is.
func (a *Archive) Spill(dir, prefix string) (*spill.File, error) {
	all, err := a.entries()
	if err != nil {
		return nil, err
	}
	return spill.Create(dir, prefix, a.keyFile.Path != "" || all != nil)
}

// ReadAt implements io.ReaderAt.
func (s *Scratch) ReadAt(into []byte, offset int64) (int, error) {
	if s.file != nil {
		return s.file.ReadAt(into, offset)
	}
	return bytes.NewReader(s.memory).ReadAt(into, offset)
}

// Close frees the scratch's file.
func (s *Scratch) Close() {
	if s.file != nil {
		_ = s.file.Close()
	}
}
