// Package meter counts the bytes that are read from a file, for progress.
package meter

import (
	"io"
	"sync/atomic"
)

// Reader returns a reader that adds what is read to total. It is an io.ReaderAt
// if from is one, as a workbook is not read in order. What is read twice counts
// twice, but all of it never passes size, unless that is 0 for unknown.
//
// finish adds what was not read of size.
func Reader(from io.Reader, size int64, total *atomic.Int64) (metered io.Reader, finish func()) {
	r := &reader{from: from, size: size, total: total}
	finish = func() { r.count(size) }
	if at, ok := from.(io.ReaderAt); ok {
		return &readerAt{r, at}, finish
	}
	return r, finish
}

type reader struct {
	from  io.Reader
	size  int64
	read  atomic.Int64
	total *atomic.Int64
}

func (r *reader) count(n int64) {
	if read := r.read.Add(n); r.size > 0 {
		n = min(read, r.size) - min(read-n, r.size)
	}
	r.total.Add(n)
}

func (r *reader) Read(p []byte) (int, error) {
	n, err := r.from.Read(p)
	r.count(int64(n))
	return n, err
}

type readerAt struct {
	*reader
	at io.ReaderAt
}

func (r *readerAt) ReadAt(p []byte, offset int64) (int, error) {
	n, err := r.at.ReadAt(p, offset)
	r.count(int64(n))
	return n, err
}
