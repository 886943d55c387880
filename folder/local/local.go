// Package local is a folder on this machine's own or mounted file systems.
package local

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/chute/chute/folder"
)

// These leave it to the umask whether the group may drop and change files.
const dirMode, fileMode = 0o770, 0o660

// Folder implements folder.Folder and its extras. It keeps nothing open, so it
// follows a folder that is replaced or mounted again.
type Folder struct {
	dir string
}

// New returns the folder at dir, without touching the disk.
func New(dir string) *Folder { return &Folder{dir: filepath.Clean(dir)} }

// Make implements folder.Folder.
func (f *Folder) Make(context.Context) error { return os.MkdirAll(f.dir, dirMode) }

// List implements folder.Folder.
func (f *Folder) List(_ context.Context, dir string) ([]folder.Entry, error) {
	if _, err := f.locate(dir + "/."); err != nil {
		return nil, err
	}
	opened, err := f.open(dir, dirFlags)
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	var entries []folder.Entry
	for {
		infos, err := opened.Readdir(1024)
		for _, info := range infos {
			if isListed(info) {
				entries = append(entries, entryOf(path.Join(dir, info.Name()), info))
			}
		}
		if errors.Is(err, io.EOF) {
			return entries, nil
		}
		if err != nil {
			return nil, err
		}
	}
}

// Stat implements folder.Folder.
func (f *Folder) Stat(_ context.Context, name string) (folder.Entry, error) {
	full, err := f.locate(name)
	if err != nil {
		return folder.Entry{}, err
	}
	stat := os.Lstat
	if name == "." {
		stat = os.Stat // the folder itself may be a link
	}
	info, err := stat(full)
	if err != nil {
		return folder.Entry{}, err
	}
	if !isListed(info) {
		return folder.Entry{}, absent(full)
	}
	return entryOf(name, info), nil
}

// Open implements folder.Folder.
func (f *Folder) Open(ctx context.Context, entry folder.Entry) (io.ReadCloser, error) {
	opened, err := f.open(entry.Path, fileFlags)
	if err != nil {
		if now, statErr := f.Stat(ctx, entry.Path); errors.Is(statErr, fs.ErrNotExist) {
			return nil, statErr
		} else if statErr == nil && now.Stamp() != entry.Stamp() || isLeased(err) {
			return nil, folder.ErrChanged
		}
		return nil, err
	}
	content := &reader{file: opened, stamp: entry.Stamp(), left: entry.Size}
	if err := content.verify(); err != nil {
		return nil, errors.Join(err, opened.Close())
	}
	return content, nil
}

// Write implements folder.Folder. The file is durable when it returns.
func (f *Folder) Write(ctx context.Context, name string, content io.Reader) error {
	temporary := folder.TemporaryName(name)
	if err := f.create(temporary, content, syncAndClose); err != nil {
		return err
	}
	if err := f.Rename(ctx, temporary, name); err != nil {
		return errors.Join(err, f.Remove(ctx, temporary))
	}
	return f.syncAbove(name)
}

// Rename implements folder.Folder.
func (f *Folder) Rename(_ context.Context, from, to string) error {
	source, err := f.locate(from)
	if err != nil {
		return err
	}
	target, err := f.locate(to)
	if err != nil {
		return err
	}
	return rename(source, target)
}

// Remove implements folder.Folder.
func (f *Folder) Remove(_ context.Context, name string) error {
	full, err := f.locate(name)
	if err != nil {
		return err
	}
	return os.Remove(full)
}

// Sync implements folder.Syncer.
func (f *Folder) Sync(_ context.Context, dir string) error {
	return SyncDir(filepath.Join(f.dir, dir))
}

// locate returns a path's full name. Whoever drops files must not be able to
// lead chute elsewhere, so a path through a link is absent.
func (f *Folder) locate(name string) (string, error) {
	if !filepath.IsLocal(name) {
		return "", &fs.PathError{Op: "find", Path: name, Err: fs.ErrInvalid}
	}
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		full := filepath.Join(f.dir, dir)
		if info, err := os.Lstat(full); err != nil {
			return "", err
		} else if !info.IsDir() {
			return "", absent(full)
		}
	}
	return filepath.Join(f.dir, name), nil
}

// open stays inside the folder even while subfolders are swapped for links.
func (f *Folder) open(name string, flags int) (*os.File, error) {
	if path.Dir(name) == "." && filepath.IsLocal(name) {
		return os.OpenFile(f.dir+string(filepath.Separator)+name, flags, 0)
	}
	root, err := os.OpenRoot(f.dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return root.OpenFile(name, flags, 0)
}

func isListed(info fs.FileInfo) bool { return info.Mode().IsRegular() || info.IsDir() }

func absent(full string) error { return &fs.PathError{Op: "find", Path: full, Err: fs.ErrNotExist} }

func entryOf(name string, info fs.FileInfo) folder.Entry {
	entry := folder.Entry{Path: name, IsDir: info.IsDir(), Size: info.Size(), Modified: info.ModTime()}
	entry.ID, entry.Changed = hints(info)
	return entry
}

// reader reads one version of a file.
type reader struct {
	file  *os.File
	stamp folder.Stamp
	left  int64
}

func (r *reader) Read(p []byte) (int, error) {
	if r.left == 0 {
		if err := r.verify(); err != nil {
			return 0, err
		}
		return 0, io.EOF
	}
	n, err := r.file.Read(p[:min(int64(len(p)), r.left)])
	if r.left -= int64(n); errors.Is(err, io.EOF) {
		err = folder.ErrChanged
	}
	return n, err
}

func (r *reader) verify() error {
	info, err := r.file.Stat()
	if err == nil && (!info.Mode().IsRegular() || entryOf("", info).Stamp() != r.stamp) {
		return folder.ErrChanged
	}
	return err
}

func (r *reader) HasWriter() bool { return hasWriter(r.file) }
func (r *reader) Close() error    { return r.file.Close() }
