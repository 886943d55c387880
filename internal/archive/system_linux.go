package archive

import (
	"os"

	"golang.org/x/sys/unix"
)

func diskSpace(dir string) (free, total uint64, err error) {
	var disk unix.Statfs_t
	err = unix.Statfs(dir, &disk)
	return disk.Bavail * uint64(disk.Frsize), disk.Blocks * uint64(disk.Frsize), err
}

// startWriteBack leaves less for the final sync, which reports any error.
func startWriteBack(file *os.File, offset, length int64) {
	_ = unix.SyncFileRange(int(file.Fd()), offset, length, unix.SYNC_FILE_RANGE_WRITE)
}
