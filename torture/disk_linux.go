package main

import (
	"errors"
	"fmt"
	"os"
	"syscall"
)

func mount(dir string, size int64) error {
	return syscall.Mount("chute-torture", dir, "tmpfs", syscall.MS_NOSUID|syscall.MS_NODEV, fmt.Sprintf("size=%d,mode=700", size))
}

func unmount(dir string) error { return syscall.Unmount(dir, syscall.MNT_DETACH) }

func freeBytes(dir string) (int64, error) {
	var disk syscall.Statfs_t
	err := syscall.Statfs(dir, &disk)
	return int64(disk.Bavail) * int64(disk.Bsize), err //nolint:unconvert // Bsize is narrower on some machines
}

// takeAllBut grows a file in steps, as others are writing to its disk too.
func takeAllBut(file *os.File, left int64) error {
	const step = 64 << 20
	for size := int64(0); ; {
		free, err := freeBytes(file.Name())
		if err != nil || free <= left {
			return err
		}
		more := min(step, free-left)
		switch err := syscall.Fallocate(int(file.Fd()), 0, size, more); {
		case err == nil:
			size += more
		case !errors.Is(err, syscall.ENOSPC) && !errors.Is(err, syscall.EINTR):
			return err
		}
	}
}
