package local

import (
	"errors"
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

func hints(info fs.FileInfo) (id uint64, changed int64) {
	stat := info.Sys().(*syscall.Stat_t)
	return stat.Ino, stat.Ctim.Nano()
}

func renameExclusive(source, target string) error {
	err := unix.Renameat2(unix.AT_FDCWD, source, unix.AT_FDCWD, target, unix.RENAME_NOREPLACE)
	if errors.Is(err, unix.EINVAL) {
		return errors.ErrUnsupported
	}
	return err
}

// hasWriter asks for a read lease, which Linux refuses with EAGAIN while the file
// is open for writing. Only the file's owner or a holder of CAP_LEASE may ask.
//
// A lease makes new writers wait, so it is given back at once. One that comes
// in that instant sends us SIGIO, which a Go program ignores unless it asks for it.
func hasWriter(file *os.File) bool {
	fd := file.Fd()
	_, err := unix.FcntlInt(fd, unix.F_SETLEASE, unix.F_RDLCK)
	if err == nil {
		_, _ = unix.FcntlInt(fd, unix.F_SETLEASE, unix.F_UNLCK) // closing the file would also end it
	}
	return errors.Is(err, unix.EAGAIN) && !isShare(fd)
}

// isShare is true of the file systems that also say EAGAIN whenever their
// server has not delegated the file to this machine.
func isShare(fd uintptr) bool {
	var system unix.Statfs_t
	if unix.Fstatfs(int(fd), &system) != nil {
		return false
	}
	kind := uint32(system.Type)
	return kind == unix.NFS_SUPER_MAGIC || kind == unix.CIFS_SUPER_MAGIC || kind == unix.SMB2_SUPER_MAGIC
}
