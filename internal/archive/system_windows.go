package archive

import (
	"io/fs"
	"os"

	"golang.org/x/sys/windows"
)

func diskSpace(dir string) (free, total uint64, err error) {
	name, err := windows.UTF16PtrFromString(dir + `\`)
	if err == nil {
		err = windows.GetDiskFreeSpaceEx(name, &free, &total, nil)
	}
	return free, total, err
}

func startWriteBack(*os.File, int64, int64) {}

func ownerOf(fs.FileInfo) uint32 { return 0 }
