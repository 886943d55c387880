package archive

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/chute/chute/folder/local"
)

const (
	// Extending a volume takes one sync, and a third of the time of making one.
	extendBelow = 8 << 20
	extendFor   = time.Hour
)

// plainTar is a volume without encryption, and the pack being added to it. The tar's end
// mark is overwritten last, so whatever a crash leaves after it is no part of the tar.
type plainTar struct {
	archive *Archive
	name    string // below the archive
	created time.Time
	file    *os.File
	start   int64        // of the end mark; 0 while the volume is new, under a temporary name
	end     int64        // of what the pack has written
	stored  int64        // of what the disk was told to store
	head    [tarEnd]byte // what will replace the end mark
}

// plainTarFor returns a volume that no other pack is using. A large file gets a
// new one, so that a restart can give back the space of a copy that crashed.
func (a *Archive) plainTarFor(size int64) (*plainTar, error) {
	for size <= chunkSize {
		v := a.popExtendable()
		if v == nil {
			break
		}
		var err error
		if v.file, err = os.OpenFile(a.path(v.name), os.O_WRONLY, 0); err == nil {
			return v, nil
		}
	}
	now := time.Now().Round(0) // by the wall clock, which goes on while a machine sleeps
	name := newVolumeName(now)
	file, err := a.createUnsealed(name)
	if err != nil {
		return nil, err
	}
	return &plainTar{archive: a, name: name, created: now, file: file}, nil
}

func (a *Archive) popExtendable() *plainTar {
	a.mu.Lock()
	defer a.mu.Unlock()
	for len(a.extendable) > 0 {
		last := len(a.extendable) - 1
		v := a.extendable[last]
		if a.extendable = a.extendable[:last]; time.Since(v.created) < extendFor {
			return v
		}
	}
	return nil
}

func (v *plainTar) place() (string, int64) { return v.name, v.end }

// write appends all of data, or nothing.
func (v *plainTar) write(data []byte) error {
	held := copy(v.head[min(v.end-v.start, tarEnd):], data)
	if _, err := v.file.WriteAt(data[held:], v.end+int64(held)); err != nil {
		return errors.Join(fmt.Errorf("write to the archive: %w", err), v.cut(v.end))
	}
	v.end += int64(len(data))
	v.stored = writeBack(v.file, v.stored, v.end)
	return nil
}

// cut takes back what was written after end.
func (v *plainTar) cut(end int64) error {
	v.end = end
	return v.file.Truncate(max(end, v.start+tarEnd))
}

func (v *plainTar) finish() error { return nil }

func (v *plainTar) seal() error {
	a := v.archive
	if _, err := a.writingKey(); err != nil {
		return err
	}
	if _, err := v.file.WriteAt(v.head[:], v.start); err != nil {
		return err
	}
	if err := errors.Join(v.file.Sync(), v.file.Close()); err != nil {
		return err
	}
	if v.start == 0 {
		if err := a.publish(v); err != nil {
			return err
		}
	}
	// While this process stood still, another may have pruned the volume, or begun to encrypt it.
	if _, err := a.writingKey(); err != nil {
		return err
	}
	if _, err := os.Stat(a.path(v.name)); err != nil {
		return err
	}
	if end := v.end - tarEnd; end < extendBelow {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.extendable = append(a.extendable, &plainTar{archive: a, name: v.name, created: v.created, start: end, end: end})
	}
	return nil
}

// publish gives a new volume its final name.
func (a *Archive) publish(v *plainTar) error {
	final := a.path(v.name)
	if err := a.makeDay(filepath.Dir(final)); err != nil {
		return err
	}
	if err := os.Rename(v.file.Name(), final); err != nil {
		return err
	}
	if err := local.SyncDir(filepath.Dir(final)); err != nil {
		return errors.Join(err, os.Remove(final))
	}
	return nil
}

func (v *plainTar) discard() {
	if v.start > 0 {
		_, _ = v.file.WriteAt(zeros[:], v.start)
		_ = v.cut(v.start)
	}
	if _ = v.file.Close(); v.start == 0 {
		_ = os.Remove(v.file.Name())
	}
}
