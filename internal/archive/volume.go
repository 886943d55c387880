package archive

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/chute/chute/folder/local"
)

const (
	tarBlock = 512
	tarEnd   = 2 * tarBlock // the zeros that end a tar file

	// Extending a volume takes one sync, and a third of the time of making one.
	extendBelow = 8 << 20
	extendFor   = time.Hour
)

// volume is one tar file, and the pack being added to it. The tar's end mark is
// overwritten last, so whatever a crash leaves after it is no part of the tar.
type volume struct {
	name    string // below the archive
	created time.Time
	file    *os.File
	start   int64        // of the end mark; 0 while the volume is new, under a temporary name
	end     int64        // of what the pack has written
	head    [tarEnd]byte // what will replace the end mark
}

// volumeFor returns a volume that no other pack is using. A large file gets a
// new one, so that Sweep can give back the space of a copy that crashed.
func (a *Archive) volumeFor(size int64) (*volume, error) {
	for size <= chunkSize {
		v := a.popExtendable()
		if v == nil {
			break
		}
		var err error
		if v.file, err = os.OpenFile(filepath.Join(a.dir, v.name), os.O_WRONLY, 0); err == nil {
			return v, nil
		}
	}
	name, now := ulid.Make().String()+".tar", time.Now()
	file, err := os.OpenFile(filepath.Join(a.dir, unsealed, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, fileMode)
	if err != nil {
		return nil, fmt.Errorf("write to the archive: %w", err)
	}
	return &volume{name: path.Join(version, now.UTC().Format("2006/01/02"), name), created: now, file: file}, nil
}

func (a *Archive) popExtendable() *volume {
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

// write appends all of data, or nothing.
func (v *volume) write(data []byte) error {
	held := copy(v.head[min(v.end-v.start, tarEnd):], data)
	if _, err := v.file.WriteAt(data[held:], v.end+int64(held)); err != nil {
		return errors.Join(fmt.Errorf("write to the archive: %w", err), v.cut(v.end))
	}
	v.end += int64(len(data))
	return nil
}

// cut takes back what was written after end.
func (v *volume) cut(end int64) error {
	v.end = end
	return v.file.Truncate(max(end, v.start+tarEnd))
}

// seal makes what was written, which ends with a new end mark, a durable part of the tar.
func (a *Archive) seal(v *volume) error {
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
	if end := v.end - tarEnd; end < extendBelow {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.extendable = append(a.extendable, &volume{name: v.name, created: v.created, start: end, end: end})
	}
	return nil
}

// publish gives a new volume its final name.
func (a *Archive) publish(v *volume) error {
	final := filepath.Join(a.dir, v.name)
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

// discard leaves the archive as it was before the pack. If it fails, what remains is harmless.
func (v *volume) discard() {
	if v.start > 0 {
		_, _ = v.file.WriteAt(zeros[:], v.start)
		_ = v.cut(v.start)
	}
	if _ = v.file.Close(); v.start == 0 {
		_ = os.Remove(v.file.Name())
	}
}
