package folder

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"syscall"
	"time"
)

// Conn is a connection that can't hang. Within During, it fails once nothing
// has been read or written for its timeout, or when the context ends. Outside,
// it may rest for ever, also with a library's goroutine waiting in Read.
type Conn struct {
	net.Conn
	timeout time.Duration

	mu      sync.Mutex
	busy    int  // calls of During under way
	layered bool // see Inner
	err     error
}

// Dial connects to a host and port. Its error is an Outage.
func Dial(ctx context.Context, address string, timeout time.Duration) (*Conn, error) {
	conn, err := (&net.Dialer{Timeout: timeout}).DialContext(ctx, "tcp", address)
	if err == nil {
		return &Conn{Conn: conn, timeout: timeout}, nil
	}
	lookup, isLookup := errors.AsType[*net.DNSError](err)
	switch {
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case isLookup:
		err = fmt.Errorf("the host %s can't be found (%s); check its spelling", lookup.Name, lookup.Err)
	case errors.Is(err, syscall.ECONNREFUSED):
		err = fmt.Errorf("%s refused the connection; check the port, and that the server is running", address)
	case os.IsTimeout(err):
		err = fmt.Errorf("%s did not answer in %s; check the address, and that firewalls let this machine through", address, timeout)
	}
	return nil, Outage{err}
}

// During runs talk under the timeout and ctx. If talk fails and the connection
// has, the error is an Outage that says why, whatever a library made of it.
// Calls may nest and overlap.
func (c *Conn) During(ctx context.Context, talk func() error) error {
	stop := context.AfterFunc(ctx, func() { c.Break(context.Cause(ctx)) })
	c.addBusy(1)
	err := talk()
	c.addBusy(-1)
	if !stop() {
		c.Break(context.Cause(ctx)) // now, before anyone can reuse it
	}
	if broken := c.Err(); err != nil && broken != nil {
		return Outage{broken}
	}
	return err
}

func (c *Conn) addBusy(calls int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var deadline time.Time
	if c.busy += calls; c.busy > 0 {
		deadline = time.Now().Add(c.timeout)
	}
	_ = c.SetDeadline(deadline) // it fails only once the connection is closed
}

// progress puts off the deadline, if it comes from the layer that counts.
func (c *Conn) progress(inner bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.busy > 0 && inner == c.layered {
		_ = c.SetDeadline(time.Now().Add(c.timeout))
	}
}

func (c *Conn) Read(p []byte) (int, error) {
	c.progress(false)
	n, err := c.Conn.Read(p)
	c.note(err)
	return n, err
}

func (c *Conn) Write(p []byte) (int, error) {
	c.progress(false)
	n, err := c.Conn.Write(p)
	c.note(err)
	return n, err
}

// Inner returns a stream that is carried inside the connection. From then on
// only its bytes count as signs of life, so the outer protocol's keepalives
// can't hide that the inner one hangs.
func (c *Conn) Inner(stream io.Reader) io.Reader {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.layered = true
	return innerReader{stream, c}
}

type innerReader struct {
	stream io.Reader
	conn   *Conn
}

func (r innerReader) Read(p []byte) (int, error) {
	r.conn.progress(true)
	n, err := r.stream.Read(p)
	r.conn.note(err)
	return n, err
}

// note never wraps io.EOF, which a caller could take for the end of a file.
func (c *Conn) note(err error) {
	switch {
	case err == nil:
	case errors.Is(err, os.ErrDeadlineExceeded):
		c.Break(silence(c.timeout))
	case errors.Is(err, io.EOF):
		c.setErr(errors.New("the server closed the connection"))
	default:
		c.setErr(fmt.Errorf("the connection broke: %w", err))
	}
}

type silence time.Duration

func (s silence) Error() string {
	return fmt.Sprintf("the server did not answer for %s; if it is only slow, raise `timeout`", time.Duration(s))
}

func (c *Conn) setErr(err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.err == nil {
		c.err = err
	}
}

// Err says why the connection is of no more use, or is nil.
func (c *Conn) Err() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.err
}

// Break closes the connection for a reason, such as a protocol that is out of step.
func (c *Conn) Break(reason error) {
	c.setErr(reason)
	_ = c.Conn.Close()
}

// Close may be called more than once.
func (c *Conn) Close() error {
	c.Break(errors.New("the connection was closed"))
	return nil
}
