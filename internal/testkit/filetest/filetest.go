// Package filetest writes the files that tests drop.
package filetest

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// Write makes a file and its folders, and leaves no writer behind. A process
// that a parallel test starts meanwhile would hold the file open until it has
// loaded its program, and a trigger would rightly let later files go first.
func Write(path, content string, mode fs.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return os.WriteFile(path, []byte(content), mode)
}
