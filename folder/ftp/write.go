package ftp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"time"

	"github.com/chute/chute/folder"
)

const (
	uploadBuffer = 256 << 10
	// tidying is how long a Write that failed, or was cancelled, tries to remove its temporary file.
	tidying = 2 * time.Second
)

// Write implements folder.Folder.
func (f *Folder) Write(ctx context.Context, name string, content io.Reader) error {
	temporary := folder.TemporaryName(name)
	var upload *transfer
	var source string
	lease, err := f.hold(ctx, name, func(v visit, target string) error {
		top, _ := v.locate(f.at, ".")
		if err := v.makeFolder(path.Dir(target), top); err != nil {
			return err
		}
		if _, err := v.lookUp(target); err == nil {
			return fs.ErrExist
		} else if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		var err error
		source = path.Join(path.Dir(target), path.Base(temporary))
		upload, err = v.begin(ctx, "STOR", source)
		return advise(err, "the server will not take the file; ask its owner to let this user write here, also names that begin with a dot")
	})
	if err == nil {
		var size int64
		size, err = upload.sendAll(content)
		if lease.Release(); err == nil {
			err = f.publish(ctx, source, name, size)
		}
	}
	if err != nil && source != "" {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), tidying)
		defer cancel()
		_ = f.Remove(ctx, temporary)
	}
	return f.explain("write", name, err)
}

func (t *transfer) sendAll(content io.Reader) (int64, error) {
	size, err := io.CopyBuffer(t, content, make([]byte, uploadBuffer))
	if err != nil {
		t.abandon()
		return size, err
	}
	return size, t.finishWriting()
}

// publish gives an upload its name. In the clear, a server can't tell a cut
// connection from a file's end, so its word alone is not enough.
func (f *Folder) publish(ctx context.Context, source, name string, size int64) error {
	var r renaming
	lease, err := f.hold(ctx, name, func(v visit, target string) error {
		if !r.wasSent {
			if err := v.confirmSize(source, size); err != nil {
				return err
			}
		}
		return r.run(v, source, target)
	})
	if err == nil {
		lease.Release()
	}
	return err
}

func (v visit) confirmSize(whole string, sent int64) error {
	r, err := v.ask("SIZE", whole)
	stored, isKnown := number(r.text)
	if err != nil || !isKnown {
		it, err := v.lookUp(whole)
		if err != nil {
			return fmt.Errorf("the server does not show what it stored; ask its owner to allow SIZE, or to list names that begin with a dot (%s)", err.Error())
		}
		stored = it.size
	}
	if stored != sent {
		return fmt.Errorf("the upload was cut short: the server stored %d of %d bytes", stored, sent)
	}
	return nil
}
