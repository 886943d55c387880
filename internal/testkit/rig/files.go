package rig

import (
	"errors"
	"os"
	"path/filepath"
)

// WriteFiles takes each file's text by its path below dir, and makes the folders.
func WriteFiles(dir string, files map[string]string) (err error) {
	for name, text := range files {
		path := filepath.Join(dir, name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600))
	}
	return err
}
