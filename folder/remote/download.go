package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"time"

	"github.com/chute/chute/folder"
)

const (
	// window is how much is asked for ahead. It is more than SSH's own window of
	// 2 MiB, so that only that one limits the rate on a long line.
	window = 3 << 20
	// A server may talk on and on without finishing a chunk, as with empty replies.
	timeoutsForChunk = 10
	// farewell is how long tidying up after a failure may take.
	farewell = 2 * time.Second
)

var errEndless = errors.New("the server keeps answering, but does not send the file")

// download reads one version of a file, with many requests under way.
type download struct {
	folder *Folder
	ctx    context.Context
	lease  *folder.Lease[Client]
	file   File
	entry  folder.Entry

	asked   int64    // the offset of the next request
	pending []*chunk // in the file's order
	current *chunk
	unread  []byte // of current
	err     error
}

type chunk struct {
	offset int64
	data   []byte
	n      int
	err    error
	done   chan struct{}
}

// Open implements folder.Folder.
func (f *Folder) Open(ctx context.Context, entry folder.Entry) (io.ReadCloser, error) {
	d := &download{folder: f, ctx: ctx, entry: entry}
	var err error
	d.lease, err = f.hold(ctx, "open", entry.Path, func(c Client, full string) (err error) {
		d.file, err = c.Open(full)
		return err
	})
	if err != nil {
		return nil, err
	}
	return d, nil
}

func (d *download) Read(p []byte) (int, error) {
	for len(d.unread) == 0 && d.err == nil {
		d.err = d.advance()
	}
	if len(d.unread) == 0 {
		return 0, d.err
	}
	n := copy(p, d.unread)
	d.unread = d.unread[n:]
	return n, nil
}

// advance makes the next chunk current, and gives io.EOF with the last one.
func (d *download) advance() error {
	d.ask()
	next, pipelined := d.pending[0], d.entry.Size >= int64(d.lease.Client.ChunkSize())
	if err := d.await(next); err != nil {
		d.folder.inOrder = d.folder.inOrder || pipelined && !folder.IsOutage(err)
		return about("read", d.entry.Path, err)
	}
	d.current, d.pending = next, d.pending[1:]
	end := next.offset + int64(next.n)
	switch {
	case end > d.entry.Size:
		return fmt.Errorf("%w: the server sent more than the %d bytes that it listed", folder.ErrChanged, d.entry.Size)
	case next.n == len(next.data):
		d.unread = next.data
		return nil
	case end < d.entry.Size:
		return fmt.Errorf("%w: the server sent %d of the %d bytes that it listed", folder.ErrChanged, end, d.entry.Size)
	case d.hasChanged():
		return folder.ErrChanged
	}
	d.unread = next.data[:next.n]
	return io.EOF
}

// ask fills the window. It asks for one byte more than was listed, to hear the
// server say that the file ends there.
func (d *download) ask() {
	size := d.lease.Client.ChunkSize()
	depth := window / size
	if d.folder.inOrder {
		depth = 1
	}
	for len(d.pending) < depth && d.asked <= d.entry.Size {
		length := min(int64(size), d.entry.Size+1-d.asked)
		c := &chunk{offset: d.asked, done: make(chan struct{})}
		if d.current != nil {
			c.data, d.current = d.current.data[:length], nil
		} else {
			c.data = make([]byte, length)
		}
		d.pending, d.asked = append(d.pending, c), d.asked+length
		go c.fill(d.file)
	}
}

// fill asks again after a short reply, which is not the end of a file.
func (c *chunk) fill(file File) {
	defer close(c.done)
	for c.n < len(c.data) {
		n, err := file.ReadAt(c.data[c.n:], c.offset+int64(c.n))
		if c.n += n; errors.Is(err, io.EOF) || n == 0 && err == nil {
			return
		}
		if c.err = err; err != nil {
			return
		}
	}
}

func (d *download) await(c *chunk) error {
	ctx, cancel := context.WithTimeoutCause(d.ctx, timeoutsForChunk*d.folder.timeout, errEndless)
	defer cancel()
	return d.lease.Conn.During(ctx, func() error {
		<-c.done
		return c.err
	})
}

// hasChanged ends a download that has all its bytes. They may be the only copy by
// now, so they are given up only for a file that is still listed, and differs.
func (d *download) hasChanged() bool {
	var info fs.FileInfo
	_ = d.lease.Conn.During(d.ctx, func() error {
		info = d.file.Finish()
		return nil
	})
	d.file = nil
	d.lease.Release()
	differs := func(now folder.Entry) bool { return now.Path == d.entry.Path && now.Stamp() != d.entry.Stamp() }
	if info == nil || !differs(d.folder.entryOf(d.entry.Path, info)) {
		return false
	}
	// Some servers make up what they say of an open file.
	listed, err := d.folder.List(d.ctx, path.Dir(d.entry.Path))
	return err != nil && !errors.Is(err, fs.ErrNotExist) || slices.ContainsFunc(listed, differs)
}

// Close hangs up on an unfinished download. That stops its requests, and a
// mailbox could take the closing of the file for a receipt.
func (d *download) Close() error {
	if d.file != nil {
		_ = d.lease.Conn.Close()
		for _, c := range d.pending {
			<-c.done
		}
		d.lease.Release()
	}
	d.file, d.unread, d.err = nil, nil, fs.ErrClosed
	return nil
}
