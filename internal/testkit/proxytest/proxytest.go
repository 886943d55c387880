// Package proxytest is a TCP proxy on loopback that delays and breaks connections.
package proxytest

import (
	"bytes"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// Proxy passes TCP connections to a server. Its own faults count what clients
// send, and those of Replies what the server does.
type Proxy struct {
	Direction
	Replies Direction

	listener net.Listener
	target   string
	running  sync.WaitGroup
	closing  chan struct{}
	delay    atomic.Int64
	down     atomic.Bool
	accepted atomic.Int64
	stalled  sync.RWMutex

	mu       sync.Mutex
	open     map[net.Conn]bool // clients
	mostOpen int
}

// Direction breaks a connection at a chosen byte. One fault is armed at a time, and happens once.
type Direction struct {
	closing <-chan struct{}
	passed  atomic.Int64
	trap    atomic.Pointer[trap]

	mu     sync.Mutex
	budget int // bytes until the fault
	fault  fault
	valves map[*valve]bool
}

type fault func(from, to net.Conn, unsent []byte)

// New listens on a free port until the test ends. target is a host and port.
func New(t testing.TB, target string) *Proxy {
	t.Helper()
	p, err := Listen(target)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Close)
	return p
}

// Listen is New outside a test. The caller closes the proxy.
func Listen(target string) (*Proxy, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	p := &Proxy{listener: listener, target: target, closing: make(chan struct{}), open: map[net.Conn]bool{}}
	p.Direction.closing, p.Replies.closing = p.closing, p.closing
	p.valves, p.Replies.valves = map[*valve]bool{}, map[*valve]bool{}
	p.running.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			p.accepted.Add(1)
			p.running.Go(func() { p.serve(client) })
		}
	})
	return p, nil
}

// Close ends every connection.
func (p *Proxy) Close() {
	p.listener.Close()
	close(p.closing)
	p.running.Wait()
}

// Addr is the proxy's host and port.
func (p *Proxy) Addr() string { return p.listener.Addr().String() }

// Delay adds to the round trip of later connections, half each way, without limiting their rate.
func (p *Proxy) Delay(roundTrip time.Duration) { p.delay.Store(int64(roundTrip / 2)) }

// SetDown drops every connection, and new ones at once, until it is undone.
func (p *Proxy) SetDown(down bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.down.Store(down); down {
		for client := range p.open {
			client.Close()
		}
	}
}

// Connections counts all that were accepted, and the most that were open at once.
func (p *Proxy) Connections() (accepted, mostOpen int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return int(p.accepted.Load()), p.mostOpen
}

// Passed counts the bytes so far.
func (d *Direction) Passed() int64 { return d.passed.Load() }

// CutAfter drops the connection that passes n more bytes.
func (d *Direction) CutAfter(n int) { d.arm(n, func(net.Conn, net.Conn, []byte) {}) }

// FreezeAfter stops reading from the connection that passes n more bytes, and
// leaves it open. The channel is closed when that happens.
func (d *Direction) FreezeAfter(n int) <-chan struct{} {
	frozen := make(chan struct{})
	d.arm(n, func(net.Conn, net.Conn, []byte) {
		close(frozen)
		<-d.closing
	})
	return frozen
}

// HoldAfter lets n more bytes pass, keeps back the next held bytes, and drops
// the client. The server's side stays open, as when data is late in a network.
// release sends it what was kept, and returns once the server has read it all.
func (p *Proxy) HoldAfter(n, held int) (release func()) {
	released, read := make(chan struct{}), make(chan struct{})
	p.arm(n, func(client, server net.Conn, unsent []byte) {
		late := make([]byte, held)
		size, _ := io.ReadFull(io.MultiReader(bytes.NewReader(unsent), client), late)
		client.Close()
		select {
		case <-released:
		case <-p.closing:
			return
		}
		defer close(read)
		_, _ = server.Write(late[:size])
		hangUp(server)
	})
	return func() {
		close(released)
		<-read
	}
}

func (d *Direction) arm(n int, fault fault) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.budget, d.fault = n, fault
}

// spend returns how many of n bytes may pass, and the fault that follows them, if any.
func (d *Direction) spend(n int) (int, fault) {
	d.mu.Lock()
	defer d.mu.Unlock()
	fault := d.fault
	if fault == nil || n <= d.budget {
		d.budget -= n
		return n, nil
	}
	d.fault = nil
	return d.budget, fault
}

// admit notes a client, unless the proxy is down.
func (p *Proxy) admit(client net.Conn, open bool) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if delete(p.open, client); open && !p.down.Load() {
		p.open[client] = true
	}
	p.mostOpen = max(p.mostOpen, len(p.open))
	return p.open[client]
}

func (p *Proxy) serve(client net.Conn) {
	defer client.Close()
	if !p.admit(client, true) {
		return
	}
	defer p.admit(client, false)
	p.stalled.RLock()
	server, err := net.Dial("tcp", p.target)
	p.stalled.RUnlock()
	if err != nil {
		return
	}
	defer server.Close()
	delay, answered := time.Duration(p.delay.Load()), make(chan struct{})
	p.running.Go(func() {
		defer close(answered)
		p.Replies.pass(server, client, delay)
	})
	p.running.Go(func() {
		select {
		case <-answered:
		case <-p.closing:
			server.Close()
		}
		client.Close()
	})
	p.pass(client, server, delay)
}

// pass copies until either side ends or a fault has happened.
func (d *Direction) pass(from, to net.Conn, delay time.Duration) {
	var out io.Writer = to
	if delay > 0 {
		line := newDelayLine(to, delay)
		defer line.drain()
		out = line
	}
	valve := d.newValve(out)
	defer d.retire(valve, to)
	buffer := make([]byte, chunkSize)
	for {
		n, err := from.Read(buffer)
		pass, fault := d.spend(n)
		d.passed.Add(int64(pass))
		if _, err := valve.Write(d.spring(valve, buffer[:pass])); err != nil {
			return
		}
		if fault != nil {
			fault(from, to, buffer[pass:n])
		}
		if fault != nil || err != nil {
			return
		}
	}
}
