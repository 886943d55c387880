package ftp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/chute/chute/folder"
)

// download is a file being read. It begins at the first Read, since giving up a transfer costs a connection.
type download struct {
	ctx    context.Context
	folder *Folder
	entry  folder.Entry

	lease    *folder.Lease[*client]
	transfer *transfer // while it is under way
	received int64
	err      error
}

// Open implements folder.Folder.
func (f *Folder) Open(ctx context.Context, entry folder.Entry) (io.ReadCloser, error) {
	return &download{ctx: ctx, folder: f, entry: entry}, nil
}

func (d *download) Read(p []byte) (n int, err error) {
	if d.err != nil {
		return 0, d.err
	}
	if n, err = d.read(p); err != nil {
		_ = d.Close()
		if errors.Is(err, io.EOF) {
			err = d.verify()
		}
		d.err = cmp.Or(d.folder.explain("read", d.entry.Path, err), io.EOF)
	}
	return n, d.err
}

// read gives io.EOF when there is no more to gain, whether or not the file is whole.
func (d *download) read(p []byte) (n int, err error) {
	if d.lease == nil {
		d.lease, err = d.folder.hold(d.ctx, d.entry.Path, func(v visit, whole string) (err error) {
			d.transfer, err = v.begin(d.ctx, "RETR", whole)
			return v.explainRefusal(err, "read the file", whole)
		})
		if err != nil {
			return 0, err
		}
	}
	if n, err = d.transfer.Read(p); err != nil {
		d.transfer = nil
	}
	if d.received += int64(n); d.received > d.entry.Size {
		return 0, io.EOF
	}
	return n, err
}

// verify compares what came with the entry, and the entry with the file as it is now.
func (d *download) verify() error {
	var now item
	err := d.folder.do(d.ctx, "find", d.entry.Path, func(v visit, whole string) (err error) {
		now, err = v.lookUp(whole)
		return err
	})
	switch {
	case err == nil && now.kind != file:
		return fs.ErrNotExist
	case err == nil && !now.is(d.entry):
		return folder.ErrChanged
	case d.received > d.entry.Size:
		return fmt.Errorf("the server sent more than the %d bytes that it lists; ask its owner why the two differ", d.entry.Size)
	case d.received < d.entry.Size:
		return fmt.Errorf("the download was cut short: the server sent %d of the %d bytes that it lists", d.received, d.entry.Size)
	}
	// If it can't be found or looked for, a mailbox may have deleted it, and these bytes are all there is.
	return nil
}

func (d *download) Close() error {
	if d.transfer != nil {
		d.transfer.abandon()
	}
	if d.lease != nil {
		d.lease.Release()
	}
	if d.transfer = nil; d.err == nil {
		d.err = fs.ErrClosed
	}
	return nil
}
