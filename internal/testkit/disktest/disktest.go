//go:build linux

// Package disktest gives a test a small disk of its own, which it can fill.
package disktest

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

// Disk is a tmpfs.
type Disk struct {
	t   testing.TB
	dir string
}

// Mount puts a disk of the given size at dir until the test ends. It skips the test if it may not.
func Mount(t testing.TB, dir string, size int) *Disk {
	t.Helper()
	d := &Disk{t, dir}
	d.check(os.MkdirAll(dir, 0o700))
	if err := unix.Mount("tmpfs", dir, "tmpfs", 0, fmt.Sprint("mode=700,size=", size)); errors.Is(err, os.ErrPermission) {
		t.Skip("mounting a small disk takes root, or: unshare -Urm go test")
	} else {
		d.check(err)
	}
	t.Cleanup(func() { d.check(unix.Unmount(dir, unix.MNT_DETACH)) })
	return d
}

func (d *Disk) check(err error) {
	d.t.Helper()
	if err != nil {
		d.t.Fatal(err)
	}
}

func (d *Disk) ballast() string { return filepath.Join(d.dir, "ballast") }

// Fill takes all of the disk but the given bytes, as another program might.
func (d *Disk) Fill(leave int64) {
	d.t.Helper()
	file, err := os.OpenFile(d.ballast(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	d.check(err)
	defer file.Close()
	for zeros := make([]byte, 256<<10); err == nil; {
		_, err = file.Write(zeros)
	}
	if !errors.Is(err, unix.ENOSPC) {
		d.check(err)
	}
	info, err := file.Stat()
	d.check(err)
	d.check(file.Truncate(max(0, info.Size()-leave)))
}

// Empty gives back what Fill took.
func (d *Disk) Empty() {
	d.t.Helper()
	d.check(os.Truncate(d.ballast(), 0))
}

// Free is how many bytes are left.
func (d *Disk) Free() int64 {
	d.t.Helper()
	var disk unix.Statfs_t
	d.check(unix.Statfs(d.dir, &disk))
	return int64(disk.Bavail) * disk.Bsize
}

// Protect makes the disk read-only.
func (d *Disk) Protect() {
	d.t.Helper()
	d.check(unix.Mount("", d.dir, "", unix.MS_REMOUNT|unix.MS_RDONLY, ""))
}
