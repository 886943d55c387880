package convert

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/chute/chute/dynamic/table"
	"github.com/chute/chute/internal/flow"
	"github.com/chute/chute/schemas"
	"github.com/chute/chute/sqldb"
)

var tableModes = map[string]table.Mode{Append: table.Append, Replace: table.Replace, DeleteAndAppend: table.DeleteAndAppend}

// tableTarget is a table that is written, in one transaction.
type tableTarget struct {
	ctx         context.Context
	cancel      context.CancelFunc
	destination *table.Destination
	schema      table.Schema
	head        []byte
	load        *table.Load
	newFile     string // the SQLite file that a failure must not leave behind

	// The messages go through a pipe, to be applied while more are made, or wait in a file.
	waits   bool
	file    *os.File
	stream  chan []byte
	applied chan struct{} // closed when the stream's reader has ended
	err     error         // that reader's
}

func openTable(ctx context.Context, place sqldb.Place, options table.Options) (t *tableTarget, err error) {
	// These would lock out the conversion's own source and lookups, so they wait until all is read.
	t = &tableTarget{waits: place.Address.Dialect == sqldb.SQLite || options.Mode == table.Replace}
	if t.destination, err = table.Open(place, options); err != nil {
		return nil, err
	}
	t.ctx, t.cancel = context.WithCancel(ctx)
	if t.schema, err = t.destination.Schema(ctx); err != nil {
		t.discard()
		return nil, err
	}
	if _, err := os.Lstat(place.Address.File()); errors.Is(err, fs.ErrNotExist) {
		t.newFile = place.Address.File()
	}
	return t, nil
}

func (t *tableTarget) open(_ *flow.Delivery, target schemas.Target) (_ flow.Sink, err error) {
	t.head = target.Document().(schemas.Punctuation).Head
	if t.waits {
		if t.file, err = os.CreateTemp("", "chute-"); err != nil {
			return nil, err
		}
		os.Remove(t.file.Name()) // at once where the system allows it, so that a kill leaves nothing
	} else {
		if t.load, err = t.destination.Begin(t.ctx); err != nil {
			return nil, err
		}
		const ahead = 16 // chunks, which is more than one batch of the database's
		t.stream, t.applied = make(chan []byte, ahead), make(chan struct{})
		go func() {
			defer close(t.applied)
			t.err = t.load.Apply(streamed{t})
		}()
	}
	return t, t.send(t.head) // even with no records, the table is created or emptied
}

// Write implements flow.Sink.
func (t *tableTarget) Write(records schemas.Records, _ []int64) error {
	return t.send(slices.Concat(t.head, records.Data[records.Start:records.Ends[len(records.Ends)-1]]))
}

// Close implements flow.Sink.
func (t *tableTarget) Close() error { return nil }

func (t *tableTarget) send(message []byte) error {
	if t.waits {
		_, err := t.file.Write(append(binary.AppendUvarint(nil, uint64(len(message))), message...))
		return err
	}
	select {
	case t.stream <- message:
		return nil
	case <-t.applied:
		return t.err
	}
}

type streamed struct{ *tableTarget }

func (s streamed) Next() ([]byte, error) {
	select {
	case message, more := <-s.stream:
		if !more {
			return nil, io.EOF
		}
		return message, nil
	case <-s.ctx.Done():
		return nil, s.ctx.Err()
	}
}

type stored struct{ *bufio.Reader }

func (s stored) Next() ([]byte, error) {
	size, err := binary.ReadUvarint(s)
	if err != nil {
		return nil, err
	}
	message := make([]byte, size)
	_, err = io.ReadFull(s, message)
	return message, err
}

func (t *tableTarget) finish() (err error) {
	switch {
	case t.head == nil: // a source with no fields
		return nil
	case !t.waits:
		close(t.stream)
		<-t.applied
		return t.err
	}
	if _, err = t.file.Seek(0, io.SeekStart); err == nil {
		t.load, err = t.destination.Begin(t.ctx)
	}
	if err != nil {
		return err
	}
	return t.load.Apply(stored{bufio.NewReader(t.file)})
}

func (t *tableTarget) commit() error {
	if t.load == nil {
		return nil
	}
	return t.load.Commit()
}

func (t *tableTarget) discard() {
	if t.cancel(); t.applied != nil {
		<-t.applied
	}
	if t.load != nil {
		t.load.Close()
	}
	if t.file != nil {
		t.file.Close()
		os.Remove(t.file.Name())
	}
	t.destination.Close()
	if info, err := os.Stat(t.newFile); err == nil && info.Size() == 0 {
		os.Remove(t.newFile)
	}
}
