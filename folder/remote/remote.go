// Package remote makes a folder.Folder of any protocol that works like a file
// system, with handles and offsets, as SFTP and SMB do.
package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"
	"time"

	"github.com/chute/chute/folder"
)

// Client is a logged-in connection. Names are the server's, as URL.Locate gives
// them. Errors wrap those of package fs where they apply.
type Client interface {
	// ReadDir is whole or an error.
	ReadDir(dir string) ([]fs.FileInfo, error)
	Stat(name string) (fs.FileInfo, error)
	Lstat(name string) (fs.FileInfo, error)
	Open(name string) (File, error)
	// Create makes a new file. Closing it makes it durable, where the server can.
	Create(name string) (io.WriteCloser, error)
	MkdirAll(dir string) error
	// Rename may overwrite.
	Rename(from, to string) error
	Remove(name string) error
	// ChunkSize is how much is best read in one request.
	ChunkSize() int
	io.Closer
}

// File is open for reading. ReadAt is called from several goroutines, and may
// return less than was asked for with no error.
type File interface {
	io.ReaderAt
	// Finish closes the file, and tells what it is like by now, or nil if the server won't say.
	Finish() fs.FileInfo
}

// Folder implements folder.Folder. The server decides where a path through a link leads.
type Folder struct {
	at      folder.URL
	pool    *folder.Pool[Client]
	tick    time.Duration
	timeout time.Duration
	// inOrder is set once a server has refused a read that was one of several, as some stream their files.
	inOrder bool
}

// New returns a folder whose times are as coarse as tick. For connect, see folder.NewPool.
func New(at folder.URL, server folder.Server, pools *folder.Pools, tick time.Duration, connect func(context.Context, *folder.Conn) (Client, error)) *Folder {
	return &Folder{at: at, pool: folder.NewPool(pools, at, server, connect), tick: tick, timeout: time.Duration(server.Timeout)}
}

// hold talks about one path, which it names in any error, and keeps the connection.
func (f *Folder) hold(ctx context.Context, verb, name string, talk func(c Client, full string) error) (*folder.Lease[Client], error) {
	full, err := f.at.Locate(name)
	if err != nil {
		return nil, err
	}
	lease, err := f.pool.Hold(ctx, func(c Client) error { return talk(c, full) })
	return lease, about(verb, full, err)
}

func (f *Folder) do(ctx context.Context, verb, name string, talk func(c Client, full string) error) error {
	lease, err := f.hold(ctx, verb, name, talk)
	if err == nil {
		lease.Release()
	}
	return err
}

func about(verb, full string, err error) error {
	if err == nil || folder.IsOutage(err) {
		return err
	}
	if named, ok := errors.AsType[*fs.PathError](err); ok {
		err = named.Err
	}
	return &fs.PathError{Op: verb, Path: full, Err: err}
}

// Make implements folder.Folder.
func (f *Folder) Make(ctx context.Context) error {
	return f.do(ctx, "make", ".", Client.MkdirAll)
}

// List implements folder.Folder.
func (f *Folder) List(ctx context.Context, dir string) ([]folder.Entry, error) {
	var infos []fs.FileInfo
	err := f.do(ctx, "list", dir, func(c Client, full string) (err error) {
		infos, err = c.ReadDir(full)
		return err
	})
	if err != nil {
		return nil, err
	}
	prefix := strings.TrimPrefix(dir+"/", "./")
	entries := make([]folder.Entry, 0, len(infos))
	for _, info := range infos {
		if name := info.Name(); name == "" || name == "." || name == ".." || strings.Contains(name, "/") || info.Size() < 0 {
			return nil, fmt.Errorf("the server's listing of %s can't be understood: it has %q, of %d bytes", dir, name, info.Size())
		}
		if isListed(info) {
			entries = append(entries, f.entryOf(prefix+info.Name(), info))
		}
	}
	return entries, nil
}

func isListed(info fs.FileInfo) bool { return info.Mode().IsRegular() || info.IsDir() }

func (f *Folder) entryOf(name string, info fs.FileInfo) folder.Entry {
	return folder.Entry{Path: name, IsDir: info.IsDir(), Size: info.Size(), Modified: info.ModTime(), Tick: f.tick}
}

// Stat implements folder.Folder.
func (f *Folder) Stat(ctx context.Context, name string) (entry folder.Entry, err error) {
	err = f.do(ctx, "find", name, func(c Client, full string) error {
		stat := c.Lstat
		if name == "." {
			stat = c.Stat // the folder itself may be a link
		}
		info, err := stat(full)
		if err != nil {
			return err
		}
		if !isListed(info) {
			return fs.ErrNotExist
		}
		entry = f.entryOf(name, info)
		return nil
	})
	return entry, err
}

// Rename implements folder.Folder.
func (f *Folder) Rename(ctx context.Context, from, to string) error {
	target, err := f.at.Locate(to)
	if err != nil {
		return err
	}
	return f.do(ctx, "rename", from, func(c Client, source string) error { return rename(c, source, target) })
}

// Move implements folder.Folder.
func (f *Folder) Move(ctx context.Context, from, otherFolder, to string) error {
	target := path.Join(otherFolder, to)
	return f.do(ctx, "move", from, func(c Client, source string) error {
		if err := c.MkdirAll(path.Dir(target)); err != nil {
			return fmt.Errorf("the folder %s can't be made: %v", path.Dir(target), err) //nolint:errorlint // it says nothing of the source
		}
		return rename(c, source, target)
	})
}

// rename looks first, since a server may overwrite, or refuse without saying why.
func rename(c Client, source, target string) error {
	switch _, err := c.Lstat(target); {
	case err == nil:
		return fs.ErrExist
	case errors.Is(err, fs.ErrNotExist):
		return c.Rename(source, target)
	default:
		return err
	}
}

// Remove implements folder.Folder.
func (f *Folder) Remove(ctx context.Context, name string) error {
	return f.do(ctx, "remove", name, Client.Remove)
}
