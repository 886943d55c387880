package ftp

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"regexp"
	"strconv"

	"github.com/chute/chute/folder"
)

var (
	extendedPort = regexp.MustCompile(`\(\D{3}(\d{1,5})\D\)`)
	passivePort  = regexp.MustCompile(`(?:\d+, ?){4}(\d{1,3}), ?(\d{1,3})`)
)

// transfer is a data connection. It ends with io.EOF or an error from Read, or with finishWriting or abandon.
type transfer struct {
	ctx    context.Context
	client *client
	conn   *folder.Conn
	stream io.ReadWriteCloser // conn, or TLS over it
	final  reply
}

// begin sends a command that has a data connection.
func (c *client) begin(ctx context.Context, verb, argument string) (*transfer, error) {
	conn, err := c.dialData(ctx)
	if err != nil {
		return nil, err
	}
	t := &transfer{ctx: ctx, client: c, conn: conn, stream: conn}
	if c.tls != nil {
		t.stream = tls.Client(conn, c.tls)
	}
	r, err := c.ask(verb, argument)
	if err == nil && r.code >= 200 {
		err = c.lost(fmt.Errorf("the server began no transfer: %s", r.Error()))
	}
	if err != nil {
		_ = conn.Close()
		return nil, explainData(err)
	}
	return t, nil
}

// dialData goes to the address of the control connection, whatever host the
// server names: that may be wrong behind NAT, or be someone else's.
func (c *client) dialData(ctx context.Context) (*folder.Conn, error) {
	host, _, _ := net.SplitHostPort(c.conn.RemoteAddr().String())
	var unreached error
	dial := func(port int) (*folder.Conn, error) {
		conn, err := folder.Dial(ctx, net.JoinHostPort(host, strconv.Itoa(port)), c.timeout)
		if err != nil && ctx.Err() == nil {
			unreached = fmt.Errorf("the login worked, but the server's port %d for files and listings can't be reached; "+
				"have the firewalls on both sides open the server's range of passive ports", port)
		}
		return conn, err
	}
	if !c.lacksEPSV {
		r, err := c.ask("EPSV", "")
		if found := extendedPort.FindStringSubmatch(r.text); err == nil && found != nil {
			port, _ := strconv.Atoi(found[1])
			if conn, err := dial(port); err == nil {
				return conn, nil
			}
		}
		c.lacksEPSV = true // some firewalls follow only PASV
	}
	r, err := c.ask("PASV", "")
	if found := passivePort.FindStringSubmatch(r.text); err == nil && found != nil {
		high, _ := strconv.Atoi(found[1])
		low, _ := strconv.Atoi(found[2])
		if conn, err := dial(high<<8 + low); err == nil {
			return conn, nil
		}
	}
	return nil, c.lost(cmp.Or(unreached, advise(cmp.Or(err, error(r)), "the server offers no passive port; ask its owner to allow passive mode")))
}

func explainData(err error) error {
	switch r, _ := refusal(err); {
	case r.code == 425 && !r.mentions("tls", "ssl"):
		return folder.Outage{Err: advise(err, "the server could not use its passive port; have the firewalls on both sides open its range of them")}
	case r.code == 522 || r.code == 521 || r.code == 425:
		return folder.Outage{Err: advise(err, "the server refused the data connection; if it wants encryption, use ftpes://, "+
			"and if it wants the TLS session reused, ask its owner for TLS 1.3 or session tickets")}
	}
	return err
}

// Read gives io.EOF only after the server has said that all went well.
func (t *transfer) Read(p []byte) (n int, err error) {
	var ended error
	err = t.conn.During(t.ctx, func() error {
		n, ended = t.stream.Read(p)
		return ended
	})
	switch {
	case ended == nil:
		return n, nil
	case errors.Is(ended, io.EOF):
		return n, cmp.Or(t.finish(), io.EOF)
	}
	return n, t.failed(ended, err)
}

func (t *transfer) Write(p []byte) (n int, err error) {
	err = t.step(func() (err error) {
		n, err = t.stream.Write(p)
		return err
	})
	return n, err
}

func (t *transfer) step(talk func() error) error {
	var cause error
	if err := t.conn.During(t.ctx, func() error { cause = talk(); return cause }); err != nil {
		return t.failed(cause, err)
	}
	return nil
}

// finishWriting waits for the server to close first. Closing with anything
// unread, such as a TLS ticket, would reset the connection and lose the file's end.
func (t *transfer) finishWriting() error {
	err := t.step(func() error {
		if secure, ok := t.stream.(*tls.Conn); ok {
			// An empty file has had no handshake yet.
			if err := cmp.Or(secure.Handshake(), secure.CloseWrite()); err != nil {
				return err
			}
		}
		_ = t.conn.Conn.(*net.TCPConn).CloseWrite() // the final reply tells what came of these
		_, _ = io.Copy(io.Discard, io.LimitReader(t.stream, longestReply))
		return nil
	})
	if err != nil {
		return err
	}
	return t.finish()
}

// finish closes the data connection, and reads the server's verdict.
func (t *transfer) finish() error {
	_ = t.conn.During(t.ctx, t.stream.Close)
	return t.client.conn.During(t.ctx, func() (err error) {
		t.final, err = t.client.receive()
		return explainData(advise(t.client.done(t.final, err), "the transfer failed"))
	})
}

// failed prefers the server's account of a data connection that broke, unless the server is silent.
func (t *transfer) failed(cause, explained error) error {
	if !errors.Is(cause, os.ErrDeadlineExceeded) {
		if err := t.finish(); t.final.code >= 400 {
			return err
		}
	}
	_ = t.conn.Close()
	return folder.Outage{Err: t.client.lost(fmt.Errorf("the transfer broke off: %w", explained))}
}

// abandon also drops the control connection, since servers answer an abort in too many ways to stay in step.
func (t *transfer) abandon() {
	_ = t.conn.Close()
	_ = t.client.conn.Close()
}
