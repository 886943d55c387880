package local

import (
	"context"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"

	"golang.org/x/sync/errgroup"
)

// Draft is Write for a file that nobody reads yet: it has its name from the start, and is not durable.
func (f *Folder) Draft(_ context.Context, name string, content io.Reader) error {
	return f.create(name, content, (*os.File).Close)
}

// Settle makes drafted files durable, and every name in their folders.
func (f *Folder) Settle(_ context.Context, names []string) error {
	var syncs errgroup.Group // the file system commits those that wait together
	for _, name := range names {
		syncs.Go(func() error {
			file, err := f.open(name, fileFlags|os.O_WRONLY)
			if err != nil {
				return err
			}
			return syncAndClose(file)
		})
	}
	if err := syncs.Wait(); err != nil {
		return err
	}
	return f.syncAbove(names...)
}

// create makes a new file and its subfolders, and after an error leaves no file.
func (f *Folder) create(name string, content io.Reader, finish func(*os.File) error) error {
	root, err := os.OpenRoot(f.dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := root.MkdirAll(path.Dir(name), dirMode); err != nil {
		return err
	}
	if _, err := f.locate(name); err != nil {
		return err
	}
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, fileMode)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	if err = errors.Join(err, finish(file)); err != nil {
		return errors.Join(err, root.Remove(name))
	}
	return nil
}

func syncAndClose(file *os.File) error { return errors.Join(file.Sync(), file.Close()) }

// syncAbove syncs each folder on the way to the files, once.
func (f *Folder) syncAbove(names ...string) error {
	synced := map[string]bool{}
	for _, name := range names {
		for dir := path.Dir(name); !synced[dir]; dir = path.Dir(dir) {
			if err := SyncDir(filepath.Join(f.dir, dir)); err != nil {
				return err
			}
			synced[dir] = true
		}
	}
	return nil
}
