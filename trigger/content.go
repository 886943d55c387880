package trigger

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"sync"

	"github.com/chute/chute/folder"
)

var errHasWriter = fmt.Errorf("%w: a program has it open", folder.ErrChanged)

// sourceError is the fault of one file, not of the archive.
type sourceError struct {
	error
	begun bool // the file was open
}

// content is a file that is opened when it is first read, stops with its
// context and remembers its error.
type content struct {
	ctx    context.Context
	source folder.Folder
	entry  folder.Entry
	file   io.ReadCloser
	left   int64
	err    error
}

func (s *session) content(ctx context.Context, entry folder.Entry) *content {
	return &content{ctx: ctx, source: s.source, entry: entry, left: entry.Size}
}

func (c *content) open() error {
	if c.file != nil || c.err != nil {
		return c.err
	}
	file, err := c.source.Open(c.ctx, c.entry)
	if c.err = err; err == nil {
		c.file = file
	}
	if checker, ok := c.file.(folder.WriterChecker); ok && checker.HasWriter() {
		c.err = errHasWriter
	}
	return c.err
}

func (c *content) Read(p []byte) (n int, err error) {
	if err := c.open(); err != nil {
		return 0, err
	}
	if err = c.ctx.Err(); err == nil {
		n, err = c.file.Read(p)
	}
	if c.left -= int64(n); c.left < 0 || c.left > 0 && errors.Is(err, io.EOF) {
		err = folder.ErrChanged
	}
	if err != nil && !errors.Is(err, io.EOF) {
		c.err = err
	}
	return n, err
}

// wasBegun tells whether a server may take the file for read. FTP refuses one only at the first Read.
func (c *content) wasBegun() bool {
	isRefused := errors.Is(c.err, fs.ErrNotExist) || errors.Is(c.err, fs.ErrPermission)
	return c.file != nil && (c.left < c.entry.Size || !isRefused)
}

func (c *content) Close() error {
	if c.file == nil {
		return nil
	}
	return c.file.Close()
}

var digestBuffers = sync.Pool{New: func() any { return new([64 << 10]byte) }}

// digest reads a file that nobody is writing, for its SHA-256 in hex.
func (s *session) digest(ctx context.Context, entry folder.Entry) (string, error) {
	content := s.content(ctx, entry)
	defer content.Close()
	buffer := digestBuffers.Get().(*[64 << 10]byte)
	defer digestBuffers.Put(buffer)
	hash := sha256.New()
	_, err := io.CopyBuffer(hash, content, buffer[:])
	return hex.EncodeToString(hash.Sum(nil)), err
}
