package main

import (
	"fmt"
	"os"
	"path/filepath"
)

const (
	usualReserve = 16 << 20
	// bytesForARecord is ample for the archive and the folder, and slack for the spools.
	bytesForARecord, slack = 70, 256 << 20
	// sharedSlack allows for the servers' stores and other programs, on a disk that is not ours alone.
	sharedBytesForARecord, sharedSlack = 500, 3 << 30
)

// disk holds the archive, the daemons' data and the folder destination.
type disk struct {
	dir     string
	mounted bool
	reserve int64
}

// newDisk mounts a small tmpfs. Where it may not, it sets chute's reserve so
// high that a few gigabytes reach it, and the real disk never fills.
func newDisk(dir string, o options) (*disk, error) {
	d := &disk{dir: dir, reserve: usualReserve}
	if err := os.Mkdir(dir, 0o700); err != nil || o.faults == 0 {
		return d, err
	}
	if d.mounted = !o.noMount && mount(dir, slack+bytesForARecord*int64(o.records)) == nil; d.mounted {
		return d, nil
	}
	free, err := freeBytes(dir)
	needed := sharedSlack + sharedBytesForARecord*int64(o.records)
	if d.reserve = free - needed; err == nil && d.reserve < usualReserve {
		err = fmt.Errorf("this run needs %d GB free in %s; choose another -dir", needed/1e9+1, o.dir)
	}
	return d, err
}

func (d *disk) path(name string) string { return filepath.Join(d.dir, name) }

// fill leaves chute only so many bytes, until empty is called.
func (d *disk) fill(left int64) (empty func() error, err error) {
	ballast, err := os.Create(d.path("ballast"))
	if err != nil {
		return nil, err
	}
	defer ballast.Close()
	if !d.mounted {
		left = max(d.reserve/2, d.reserve-sharedSlack/4) // well past it, as others may free some
	}
	return func() error { return os.Remove(ballast.Name()) }, takeAllBut(ballast, left)
}

func (d *disk) close() error {
	if d.mounted {
		return unmount(d.dir)
	}
	return nil
}

func (d *disk) String() string {
	if d.mounted {
		return "a tmpfs, filled until writes fail"
	}
	return "the machine's own, filled past chute's reserve"
}
