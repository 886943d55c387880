package archive

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/chute/chute/internal/keys"
)

const (
	tarBlock = 512
	tarEnd   = 2 * tarBlock // the zeros that end a tar file

	writeBackEvery = 2 << 20
)

// volume is a tar file that one pack is writing to.
type volume interface {
	// place is its name, and the size of what was written.
	place() (name string, end int64)
	write(data []byte) error
	// finish follows the last write, which is an end mark.
	finish() error
	// seal makes a finished volume a durable part of the archive.
	seal() error
	// discard leaves the archive as it was before. If it fails, what remains is harmless.
	discard()
}

func dayFolder(t time.Time) string { return path.Join(version, t.UTC().Format("2006/01/02")) }

func newVolumeName(now time.Time) string {
	return path.Join(dayFolder(now), ulid.Make().String()+".tar")
}

// writeBack has the disk begin to store whole strides of a file, and returns how far that reaches.
func writeBack(file *os.File, stored, end int64) int64 {
	whole := end - end%writeBackEvery
	if whole > stored {
		startWriteBack(file, stored, whole-stored)
	}
	return whole
}

// ageTar is an encrypted volume. Its files share one key exchange. An age file
// can't be extended, so it never serves a second pack.
type ageTar struct {
	*Draft
	end int64
}

func (a *Archive) newAgeTar(key keys.Key) (*ageTar, error) {
	draft, err := a.draft(newVolumeName(time.Now()), key)
	return &ageTar{Draft: draft}, err
}

func (v *ageTar) place() (string, int64) { return v.name, v.end }

func (v *ageTar) write(data []byte) error {
	if _, err := v.out.Write(data); err != nil { // and so do all later calls
		return fmt.Errorf("write to the archive: %w", err)
	}
	v.end += int64(len(data))
	return nil
}

func (v *ageTar) seal() error {
	if err := v.archive.makeDay(filepath.Dir(v.archive.path(v.name))); err != nil {
		return err
	}
	return v.publish()
}

func (v *ageTar) discard() { v.Discard() }
