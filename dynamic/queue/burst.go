package queue

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/chute/chute/dynamic"
)

// A burst is full at this many messages, or once it passes this many bytes.
const (
	burstMessages = 1000
	burstBytes    = 256 << 10
)

// burst is messages that are read ahead, so that they can be written in one go.
type burst struct {
	items []item
	data  []byte
}

// item is a parcel's nth message. Its body ends at end, and begins where the one before ends.
type item struct {
	parcel *parcel
	n      int64
	end    int
}

var bursts = sync.Pool{New: func() any { return new(burst) }}

func (b *burst) reset() {
	clear(b.items)
	b.items, b.data = b.items[:0], b.data[:0]
}

func (b *burst) first() item { return b.items[0] }
func (b *burst) last() item  { return b.items[len(b.items)-1] }

// feed reads the unsent messages of parcels in order. Its first error ends it.
type feed struct {
	parcels  []parcel
	messages dynamic.Messages // of parcels[0], once it is open
	read     int64
	err      error
}

func (f *feed) done() bool { return len(f.parcels) == 0 || f.err != nil }

func (f *feed) fail(err error) { f.err = fmt.Errorf("delivery %s: %w", f.parcels[0].ID, err) }

// open readies the next parcel, passing over what the stream has of it.
func (f *feed) open(ctx context.Context) {
	p := &f.parcels[0]
	messages, err := p.Open(ctx)
	if err != nil {
		f.fail(err)
		return
	}
	for f.messages, f.read = messages, 0; f.read < p.stored && f.err == nil; {
		if f.next(); f.read%burstMessages == 0 && ctx.Err() != nil {
			f.fail(ctx.Err())
		}
	}
}

func (f *feed) next() []byte {
	body, err := f.messages.Next()
	if errors.Is(err, io.EOF) {
		err = fmt.Errorf("it ends after %d of its %d messages", f.read, f.parcels[0].Count)
	}
	if f.read++; err != nil {
		f.fail(err)
	}
	return body
}

// fill adds the open parcel's messages to b, and reports whether there is room for more.
func (f *feed) fill(b *burst, limit int) bool {
	for p := &f.parcels[0]; len(b.items) < limit && len(b.data) < burstBytes; {
		if f.messages == nil {
			return true
		}
		if b.data = append(b.data, f.next()...); f.err == nil && f.read == p.Count {
			f.finish()
		}
		if f.err != nil {
			return false
		}
		b.items = append(b.items, item{p, f.read, len(b.data)})
	}
	return false
}

// finish makes sure that the parcel ends where it should, before its last message tells consumers so.
func (f *feed) finish() {
	switch _, err := f.messages.Next(); {
	case err == nil:
		f.fail(fmt.Errorf("it has more than its %d messages", f.read))
	case !errors.Is(err, io.EOF):
		f.fail(err)
	default:
		f.parcels, f.messages = f.parcels[1:], nil
	}
}
