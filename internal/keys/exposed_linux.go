package keys

import "golang.org/x/sys/unix"

// isMountedSecret knows a container's secret by its read-only tmpfs. Its mode is 0644 unless the pod says otherwise.
func isMountedSecret(path string) bool {
	var disk unix.Statfs_t
	return unix.Statfs(path, &disk) == nil && disk.Type == unix.TMPFS_MAGIC && disk.Flags&unix.ST_RDONLY != 0
}
