package local

import (
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

func hints(info fs.FileInfo) (id uint64, changed int64) {
	stat := info.Sys().(*syscall.Stat_t)
	return stat.Ino, stat.Ctimespec.Nano()
}

func renameExclusive(source, target string) error {
	return unix.RenamexNp(source, target, unix.RENAME_EXCL)
}

func hasWriter(*os.File) bool { return false }
