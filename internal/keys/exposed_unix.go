//go:build unix

package keys

import (
	"io/fs"
	"syscall"
)

// exposed reports whether other users can reach a file. Root may let a service's
// group read it, which is how systemd and Kubernetes hand over a secret.
func exposed(path string, info fs.FileInfo) bool {
	open := info.Mode().Perm() & 0o077
	if info.Sys().(*syscall.Stat_t).Uid == 0 {
		open &^= 0o040
	}
	return open != 0 && !isMountedSecret(path)
}
