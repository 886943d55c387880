package natstest

import (
	"bytes"
	"io"
	"net"
	"sync"
	"testing"
)

// Proxy passes TCP connections to a server, and breaks them at a chosen byte
// of what clients send. One fault is armed at a time, and happens once.
type Proxy struct {
	listener net.Listener
	target   string
	running  sync.WaitGroup
	closing  chan struct{}

	mu     sync.Mutex
	budget int // bytes until the fault
	fault  func(client, server net.Conn, unsent []byte)
}

// NewProxy listens on a free port until the test ends. target is a host and port.
func NewProxy(t testing.TB, target string) *Proxy {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	p := &Proxy{listener: listener, target: target, closing: make(chan struct{})}
	p.running.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			p.running.Go(func() { p.serve(client) })
		}
	})
	t.Cleanup(func() {
		listener.Close()
		close(p.closing)
		p.running.Wait()
	})
	return p
}

// URL is the proxy's address for a client.
func (p *Proxy) URL() string { return "nats://" + p.listener.Addr().String() }

// CutAfter drops the connection that passes n more bytes.
func (p *Proxy) CutAfter(n int) { p.arm(n, func(net.Conn, net.Conn, []byte) {}) }

// FreezeAfter stops reading from the connection that passes n more bytes, and
// leaves it open. The channel is closed when that happens.
func (p *Proxy) FreezeAfter(n int) <-chan struct{} {
	frozen := make(chan struct{})
	p.arm(n, func(net.Conn, net.Conn, []byte) {
		close(frozen)
		<-p.closing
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
		// The server hangs up once it has read to the end.
		_, _ = server.Write(late[:size])
		_ = server.(*net.TCPConn).CloseWrite()
		_, _ = io.Copy(io.Discard, server)
	})
	return func() {
		close(released)
		<-read
	}
}

func (p *Proxy) arm(n int, fault func(client, server net.Conn, unsent []byte)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.budget, p.fault = n, fault
}

// spend returns how many of n bytes may pass, and the fault that follows them, if any.
func (p *Proxy) spend(n int) (int, func(client, server net.Conn, unsent []byte)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	fault := p.fault
	if fault == nil || n <= p.budget {
		p.budget -= n
		return n, nil
	}
	p.fault = nil
	return p.budget, fault
}

func (p *Proxy) serve(client net.Conn) {
	defer client.Close()
	server, err := net.Dial("tcp", p.target)
	if err != nil {
		return
	}
	defer server.Close()
	answered := make(chan struct{})
	p.running.Go(func() {
		defer close(answered)
		_, _ = io.Copy(client, server)
	})
	p.running.Go(func() {
		select {
		case <-answered:
		case <-p.closing:
			server.Close()
		}
		client.Close()
	})
	buffer := make([]byte, 32<<10)
	for {
		n, err := client.Read(buffer)
		pass, fault := p.spend(n)
		if _, err := server.Write(buffer[:pass]); err != nil {
			return
		}
		if fault != nil {
			fault(client, server, buffer[pass:n])
		}
		if fault != nil || err != nil {
			return
		}
	}
}
