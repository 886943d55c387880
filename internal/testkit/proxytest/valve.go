package proxytest

import (
	"io"
	"maps"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// valve passes one direction of a connection on, or keeps it while it is held.
type valve struct {
	to       io.Writer
	holds    atomic.Int32
	released chan struct{}

	mu   sync.Mutex
	kept []byte
}

// Hold keeps back all that the connections which are open now send from here on,
// as a network can. The sender may go meanwhile: release passes the data on all the same.
func (d *Direction) Hold() (release func()) {
	d.mu.Lock()
	valves := slices.Collect(maps.Keys(d.valves))
	d.mu.Unlock()
	for _, v := range valves {
		v.holds.Add(1)
	}
	return func() {
		for _, v := range valves {
			v.holds.Add(-1)
			go v.flush() // the receiver may not be reading
		}
	}
}

// trap waits for a large piece of data.
type trap struct {
	size    int
	caught  func()
	release chan func()
}

// HoldInside is Hold, from the middle of the next piece of at least size bytes.
// caught is called then, and must not block. While one call waits, another does nothing.
func (d *Direction) HoldInside(size int, caught func()) (release func()) {
	t := &trap{size, caught, make(chan func(), 1)}
	if !d.trap.CompareAndSwap(nil, t) {
		return func() {}
	}
	return func() {
		if !d.trap.CompareAndSwap(t, nil) {
			(<-t.release)()
		}
	}
}

// spring returns what is left to write of a piece.
func (d *Direction) spring(v *valve, piece []byte) []byte {
	t := d.trap.Load()
	if t == nil || len(piece) < t.size || !d.trap.CompareAndSwap(t, nil) {
		return piece
	}
	_, _ = v.Write(piece[:len(piece)/2]) // a broken connection shows at the next read
	t.release <- d.Hold()
	t.caught()
	return piece[len(piece)/2:]
}

// Stall is a network that passes nothing either way, and closes nothing, until resume.
// Connections that are made meanwhile wait.
func (p *Proxy) Stall() (resume func()) {
	p.stalled.Lock()
	releaseRequests, releaseReplies := p.Hold(), p.Replies.Hold()
	return func() {
		releaseRequests()
		releaseReplies()
		p.stalled.Unlock()
	}
}

func (d *Direction) newValve(to io.Writer) *valve {
	d.mu.Lock()
	defer d.mu.Unlock()
	v := &valve{to: to, released: make(chan struct{}, 1)}
	d.valves[v] = true
	return v
}

// retire returns once the receiver has all that v keeps.
func (d *Direction) retire(v *valve, receiver net.Conn) {
	d.mu.Lock()
	delete(d.valves, v)
	d.mu.Unlock()
	if v.holds.Load() == 0 {
		v.flush()
		return
	}
	for v.holds.Load() > 0 {
		select {
		case <-v.released:
		case <-d.closing:
			return
		}
	}
	v.flush()
	_ = receiver.SetReadDeadline(time.Now().Add(time.Second))
	hangUp(receiver)
}

// hangUp waits for the other side to read to the end, as a close with unread replies would discard what it has not.
func hangUp(conn net.Conn) {
	_ = conn.(*net.TCPConn).CloseWrite()
	_, _ = io.Copy(io.Discard, conn)
}

func (v *valve) flush() {
	_, _ = v.Write(nil) // a broken connection shows at the next read
	select {
	case v.released <- struct{}{}:
	default:
	}
}

func (v *valve) Write(p []byte) (int, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.holds.Load() > 0 {
		v.kept = append(v.kept, p...)
		return len(p), nil
	}
	data := p
	if v.kept != nil {
		data, v.kept = append(v.kept, p...), nil
	}
	if len(data) == 0 {
		return 0, nil
	}
	_, err := v.to.Write(data)
	return len(p), err
}
