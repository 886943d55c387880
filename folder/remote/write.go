package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"

	"github.com/chute/chute/folder"
)

// Write implements folder.Folder.
func (f *Folder) Write(ctx context.Context, name string, content io.Reader) error {
	var file io.WriteCloser
	var target, temporary string
	lease, err := f.hold(ctx, "write", name, func(c Client, full string) (err error) {
		target, temporary = full, folder.TemporaryName(full)
		if path.Dir(name) != "." {
			if _, err = c.Stat(f.at.Path); err == nil {
				err = c.MkdirAll(path.Dir(target))
			}
		}
		if err == nil {
			file, err = c.Create(temporary)
		}
		return err
	})
	if err != nil {
		return err
	}
	// The timeout is for the server, so it does not run while content is read.
	size, err := io.CopyBuffer(upload{ctx, lease.Conn, file}, struct{ io.Reader }{content}, make([]byte, window))
	if closeErr := lease.Conn.During(ctx, file.Close); err == nil {
		err = closeErr
	}
	if err == nil {
		err = lease.Conn.During(ctx, func() error { return publish(lease.Client, temporary, target, size) })
	}
	if lease.Release(); err != nil {
		// The connection may be gone, and the context too.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), farewell)
		defer cancel()
		_ = f.pool.Do(ctx, func(c Client) error { return c.Remove(temporary) })
		return fmt.Errorf("write %s: %w", target, err)
	}
	return nil
}

// publish gives a file its name, unless the server is known to have lost some of it.
func publish(c Client, temporary, target string, size int64) error {
	if info, err := c.Lstat(temporary); err == nil && info.Size() != size {
		return errors.New("the server did not keep all that was sent; its disk may be full")
	}
	return rename(c, temporary, target)
}

type upload struct {
	ctx  context.Context
	conn *folder.Conn
	file io.Writer
}

func (u upload) Write(p []byte) (n int, err error) {
	err = u.conn.During(u.ctx, func() error {
		n, err = u.file.Write(p)
		return err
	})
	return n, err
}
