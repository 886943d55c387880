package ftp

import (
	"bufio"
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/chute/chute/folder"
)

const longestReply = 1 << 20

var errUnspeakable = errors.New("FTP can't name a file with a line break or NUL in its name; have the sender rename it")

// client is a control connection. Its methods run within conn.During.
type client struct {
	conn    *folder.Conn
	timeout time.Duration
	tls     *tls.Config // nil without TLS
	out     io.Writer
	budget  io.LimitedReader // of the reply being read
	in      *bufio.Reader

	home       string // where the login began
	hasMLSD    bool
	lacksEPSV  bool
	obeysDashA bool
}

// reply is the server's answer to a command, and the error if it is a refusal.
type reply struct {
	code int
	text string
}

func (r reply) Error() string {
	return fmt.Sprintf("the server said: %d %.300s", r.code, strings.Join(strings.Fields(r.text), " "))
}

func (r reply) mentions(words ...string) bool {
	text := strings.ToLower(r.text)
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(text, word) })
}

// refusal tells a server that said no from one that is gone.
func refusal(err error) (reply, bool) { return errors.AsType[reply](err) }

// isUnavailable is true of the replies that stand both for "absent" and for "not allowed".
func isUnavailable(err error) bool {
	r, _ := refusal(err)
	return r.code == 550 || r.code == 450
}

// speakOver also drops what has been read ahead, which must not pass for encrypted.
func (c *client) speakOver(stream net.Conn) {
	c.out, c.budget.R = stream, stream
	c.in = bufio.NewReader(&c.budget)
}

// send is the one place where commands leave, so that no name can add another.
func (c *client) send(verb, argument string) error {
	if strings.ContainsAny(argument, "\r\n\x00") {
		return errUnspeakable
	}
	if argument != "" {
		verb += " " + argument
	}
	_, err := io.WriteString(c.out, verb+"\r\n")
	return c.lost(err)
}

// receive gives a reply of 400 or more as an error too.
func (c *client) receive() (reply, error) {
	r, err := c.readReply()
	switch {
	case c.budget.N <= 0:
		return r, c.lost(errors.New("the server's reply has no end; check the scheme and the port"))
	case errors.Is(err, io.EOF):
		return r, c.lost(errors.New("the server closed the connection"))
	case err != nil:
		return r, c.lost(cmp.Or(c.conn.Err(), err))
	case r.code == 421:
		return r, c.lost(fmt.Errorf("%s; if it has too many connections, lower `connections`", r.Error()))
	case r.code >= 400:
		return r, r
	}
	return r, nil
}

// readReply reads "226 Done", or all from "211-Features" to "211 End".
func (c *client) readReply() (reply, error) {
	c.budget.N = longestReply
	first, err := c.in.ReadString('\n')
	if err != nil {
		return reply{}, err
	}
	code, isNumber := number(first[:min(3, len(first))])
	if !isNumber || code < 100 {
		return reply{}, fmt.Errorf("the server does not speak FTP, but says %.60q; check the port, and use sftp:// for SSH", strings.TrimSpace(first))
	}
	lines := []string{strings.TrimRight(first[4:], "\r\n")}
	for goesOn := first[3] == '-'; goesOn; {
		line, err := c.in.ReadString('\n')
		if err != nil {
			return reply{}, err
		}
		if rest, isCoded := strings.CutPrefix(line, first[:3]); isCoded && strings.Contains("- \r\n", rest[:1]) {
			line, goesOn = rest[1:], rest[0] == '-'
		}
		lines = append(lines, strings.TrimRight(line, "\r\n"))
	}
	return reply{int(code), strings.Join(lines, "\n")}, nil
}

// lost ends the connection after an error that leaves it out of step.
func (c *client) lost(err error) error {
	if err != nil {
		c.conn.Break(err)
	}
	return err
}

func (c *client) ask(verb, argument string) (reply, error) {
	if err := c.send(verb, argument); err != nil {
		return reply{}, err
	}
	return c.receive()
}

// do asks for what must be done at once.
func (c *client) do(verb, argument string) error { return c.done(c.ask(verb, argument)) }

func (c *client) done(r reply, err error) error {
	if err == nil && r.code/100 != 2 {
		return c.lost(fmt.Errorf("the server is out of step: %s", r.Error()))
	}
	return err
}

// Close says goodbye. It waits for the answer, so that the server has stopped
// counting this connection before another takes its place.
func (c *client) Close() error { return c.do("QUIT", "") }
