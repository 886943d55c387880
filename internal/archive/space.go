package archive

import (
	"errors"
	"fmt"

	"github.com/dustin/go-humanize"
)

// ErrFull is the cause when a file would eat into the reserve of free space.
var ErrFull = errors.New("the archive's disk is too full")

// FreeIn returns the bytes that chute may still write to a folder's disk, and the disk's size.
func FreeIn(dir string) (free, total uint64, err error) {
	if free, total, err = diskSpace(dir); err != nil {
		return 0, 0, fmt.Errorf("measure the free space in %s: %w", dir, err)
	}
	return free, total, nil
}

// remeasureAfter is how much may be written on one measurement, as others write to the disk too.
const remeasureAfter = 1 << 20

// room keeps one writer out of the reserve.
type room struct {
	archive  *Archive
	allowed  uint64 // by the last measurement, less what was claimed since
	promised int64
}

// promise tells the archive's other writers how much this one has yet to write.
func (r *room) promise(size int64) {
	r.archive.promised.Add(size - r.promised)
	r.promised = size
}

// spaceFor allows for a tar's headers and for encryption.
func spaceFor(size int64) uint64 { return uint64(size + size/4096 + 4*tarBlock) }

// Fits gives ErrFull if a file of this size would be refused.
func (r *room) Fits(size int64) error {
	need, a := spaceFor(size), r.archive
	if need <= r.allowed {
		return nil
	}
	free, _, err := FreeIn(a.dir)
	if err != nil {
		return err
	}
	free -= min(free, uint64(a.promised.Load()-r.promised))
	if free < need+a.reserve {
		return fmt.Errorf("%w: %s has %s free, the file needs %s, and %s must stay free; make room there",
			ErrFull, a.dir, humanize.IBytes(free), humanize.IBytes(need), humanize.IBytes(a.reserve))
	}
	r.allowed = min(free-a.reserve, remeasureAfter)
	return nil
}

// claim counts what is about to be written against the disk's free space.
func (r *room) claim(size int64) error {
	err := r.Fits(size)
	r.allowed -= min(r.allowed, spaceFor(size))
	return err
}
