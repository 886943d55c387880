// Package archive keeps the bytes of every file that was taken.
//
// Files are in plain tar files, the volumes, at v1/YEAR/MONTH/DAY/ULID.tar. A
// file's location is that path, "@", and the offset of its first byte. A volume
// is begun in tmp/. For an hour, the Archive that made it may add further packs
// to its end; after that it never changes.
package archive

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"github.com/chute/chute/folder/local"
)

const (
	version  = "v1"
	unsealed = "tmp"

	dirMode  = 0o700
	fileMode = 0o600
)

// Archive is safe for concurrent use.
type Archive struct {
	dir     string
	reserve uint64

	mu         sync.Mutex
	durable    string    // the last day's folder known to survive a power cut
	extendable []*volume // sealed, with room for more
}

// Open returns the archive in dir, which it creates if need be. Packs refuse
// files that would leave less than reserve bytes free.
func Open(dir string, reserve int64) (*Archive, error) {
	dir, err := filepath.Abs(dir)
	if err == nil {
		err = makeDurably(filepath.Join(dir, unsealed))
	}
	if err != nil {
		return nil, fmt.Errorf("open the archive: %w", err)
	}
	return &Archive{dir: dir, reserve: uint64(max(reserve, 0))}, nil
}

// Sweep removes the volumes that a crash left unsealed. It would also fail one
// that is being written, so it is for a daemon's start.
func (a *Archive) Sweep() error {
	dir := filepath.Join(a.dir, unsealed)
	leftovers, err := os.ReadDir(dir)
	for _, leftover := range leftovers {
		err = errors.Join(err, os.Remove(filepath.Join(dir, leftover.Name())))
	}
	if err != nil {
		return fmt.Errorf("sweep the archive: %w", err)
	}
	return nil
}

// Free returns the bytes that chute may still write to the archive's disk, and its size.
func (a *Archive) Free() (free, total uint64, err error) { return FreeIn(a.dir) }

// FreeIn is Free for the disk of any folder.
func FreeIn(dir string) (free, total uint64, err error) {
	if free, total, err = diskSpace(dir); err != nil {
		return 0, 0, fmt.Errorf("measure the free space in %s: %w", dir, err)
	}
	return free, total, nil
}

// Open reads an archived file. The reader is also an io.Seeker and an io.ReaderAt.
func (a *Archive) Open(location string, size int64) (io.ReadCloser, error) {
	pack, at, _ := strings.Cut(location, "@")
	offset, err := strconv.ParseInt(at, 10, 64)
	if err != nil || offset < 0 || size < 0 || !fs.ValidPath(pack) || !strings.HasPrefix(pack, version+"/") {
		return nil, fmt.Errorf("%q is not a place in the archive that this version of chute knows", location)
	}
	file, err := os.Open(filepath.Join(a.dir, pack))
	if err != nil {
		return nil, fmt.Errorf("read the archive: %w", err)
	}
	info, err := file.Stat()
	if err == nil && info.Size()-offset < size {
		err = fmt.Errorf("%s has been cut short; restore it from a backup", file.Name())
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("read the archive: %w", err), file.Close())
	}
	return struct {
		*io.SectionReader
		io.Closer
	}{io.NewSectionReader(file, offset, size), file}, nil
}

// makeDay makes sure of a day's folder, with syncs only for its first volume.
func (a *Archive) makeDay(dir string) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if _, err := os.Stat(dir); err == nil && dir == a.durable {
		return nil
	}
	if err := os.MkdirAll(dir, dirMode); err != nil {
		return err
	}
	// Folders that were there already may be from a process that died before its syncs.
	for made := dir; made != a.dir; made = filepath.Dir(made) {
		if err := local.SyncDir(filepath.Dir(made)); err != nil {
			return err
		}
	}
	a.durable = dir
	return nil
}

// makeDurably is os.MkdirAll with a sync for each folder that it makes.
func makeDurably(dir string) error {
	parent := filepath.Dir(dir)
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) || parent == dir {
		return err
	}
	if err := makeDurably(parent); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, dirMode); err != nil {
		return err
	}
	return local.SyncDir(parent)
}
