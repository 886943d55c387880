// Package archive keeps the bytes of every file that was taken, in a folder that
// several daemons may share. Error reports and kept messages are stored through it too.
//
// Files are in tar files, the volumes, at v1/YEAR/MONTH/DAY/ULID.tar. A file's
// location is that path, "@", and the offset of its first byte in the tar. For
// an hour, the Archive that made a plain volume may add further packs to its end.
//
// With a key, each stored file is an age file, and ".age" follows its name on
// disk. Names and locations leave that out, so they outlast a change of keys.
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
	"sync/atomic"

	"github.com/chute/chute/folder/local"
	"github.com/chute/chute/internal/keys"
)

// The folders of an archive.
const (
	Reports = "reports/v1"
	Kept    = "kept/v1"

	version  = "v1"
	register = "keys/v1"
	unsealed = "tmp"
)

const (
	encryptedSuffix = ".age"

	dirMode  = 0o700
	fileMode = 0o600
)

// Archive is safe for concurrent use.
type Archive struct {
	dir      string
	reserve  uint64
	keyFile  keys.File
	owner    string // begins the names of its unsealed files
	windows  windowCache
	promised atomic.Int64 // to files that are being copied

	mu         sync.Mutex
	durable    string      // the last day's folder known to survive a power cut
	extendable []*plainTar // sealed, with room for more
}

// Settings says where an archive is, and how it is kept.
type Settings struct {
	Dir     string
	Reserve int64  // bytes of its disk that stay free
	KeyFile string // empty if it is not encrypted
}

// New returns an archive without touching the disk.
func New(settings Settings) *Archive {
	return &Archive{
		dir: filepath.Clean(settings.Dir), reserve: uint64(max(settings.Reserve, 0)), keyFile: keys.File{Path: settings.KeyFile}, owner: "command",
	}
}

// Make creates the archive's folder if need be.
func (a *Archive) Make() error {
	if err := makeDurably(a.path(unsealed)); err != nil {
		return fmt.Errorf("open the archive: %w", err)
	}
	return nil
}

func (a *Archive) path(name string) string { return filepath.Join(a.dir, name) }

func locate(volume string, offset int64) string { return volume + "@" + strconv.FormatInt(offset, 10) }

// VolumeOf is the name of the volume that a location is in.
func VolumeOf(location string) string {
	name, _, _ := strings.Cut(location, "@")
	return name
}

// Open reads an archived file. The reader is also an io.Seeker and an io.ReaderAt.
// Here and in reading, an error is ErrDamaged unless waiting may cure it.
func (a *Archive) Open(location string, size int64) (io.ReadCloser, error) {
	name, at, _ := strings.Cut(location, "@")
	offset, err := strconv.ParseInt(at, 10, 64)
	if err != nil || offset < 0 || size < 0 || !fs.ValidPath(name) || !strings.HasPrefix(name, version+"/") {
		return nil, damage{fmt.Errorf("%q is not a place in the archive that this version of chute knows", location)}
	}
	file, err := a.find(name)
	if err != nil {
		return nil, fmt.Errorf("read the archive: %w", err)
	}
	var part *io.SectionReader
	if file.encrypted && size <= windowSize {
		part, err = a.throughWindow(file, offset, size)
	} else if part, err = a.content(file); err == nil {
		part, err = file.within(part, offset, size)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("read the archive: %w", err), file.Close())
	}
	return &Content{part, file}, nil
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
