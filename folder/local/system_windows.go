package local

import (
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/windows"
)

const (
	fileFlags = os.O_RDONLY
	dirFlags  = os.O_RDONLY

	errOtherDevice = windows.ERROR_NOT_SAME_DEVICE
)

func hints(fs.FileInfo) (id uint64, changed int64) { return 0, 0 }

func renameExclusive(source, target string) error {
	from, fromErr := windows.UTF16PtrFromString(source)
	to, toErr := windows.UTF16PtrFromString(target)
	if err := errors.Join(fromErr, toErr); err != nil {
		return err
	}
	return windows.MoveFileEx(from, to, windows.MOVEFILE_WRITE_THROUGH)
}

// isLeased tells whether opening failed because a writer does not share the file.
func isLeased(err error) bool { return errors.Is(err, windows.ERROR_SHARING_VIOLATION) }

func hasWriter(*os.File) bool { return false }

// SyncDir does nothing, as Windows has no call for it.
func SyncDir(string) error { return nil }
