//go:build unix

package local

import (
	"errors"
	"os"
	"syscall"
)

const (
	// A file may have been swapped for a link, or for a FIFO that would block.
	fileFlags = os.O_RDONLY | syscall.O_NOFOLLOW | syscall.O_NONBLOCK
	dirFlags  = os.O_RDONLY | syscall.O_NOFOLLOW | syscall.O_DIRECTORY

	errOtherDevice = syscall.EXDEV
)

// isLeased tells whether opening failed because a file server on this machine
// has lent the file to a writer.
func isLeased(err error) bool { return errors.Is(err, syscall.EWOULDBLOCK) }

// SyncDir makes the names in a directory durable, where its file system can.
func SyncDir(dir string) error {
	opened, err := os.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return err
	}
	defer opened.Close()
	if err := opened.Sync(); !errors.Is(err, syscall.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return nil
}
