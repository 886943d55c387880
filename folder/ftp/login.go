package ftp

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/chute/chute/folder"
)

// account is how to get from a bare connection to a client that is ready for work.
type account struct {
	scheme, user string
	password     folder.Secret
	timeout      time.Duration
	tls          *tls.Config // nil without TLS
}

func (a account) connect(ctx context.Context, conn *folder.Conn) (*client, error) {
	c := &client{conn: conn, timeout: a.timeout}
	c.speakOver(conn)
	if err := a.greet(ctx, c); err != nil {
		return nil, err
	}
	if err := a.logIn(c); err != nil {
		return nil, err
	}
	return c, c.prepare()
}

// greet leaves the connection encrypted, if it is to be.
func (a account) greet(ctx context.Context, c *client) error {
	if a.scheme == implicit {
		if err := c.startTLS(a.tls); err != nil {
			return err
		}
	} else {
		// Just ahead of the pool's own deadline, which could not name the likely cause.
		wait := a.timeout * 9 / 10
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, wait, fmt.Errorf("the server sent no greeting in %s; "+
			"if this port is for implicit TLS, use ftps://, and if the server is only slow, raise `timeout`", wait))
		defer cancel()
	}
	err := c.conn.During(ctx, func() error {
		r, err := c.receive()
		if r.code == 120 { // "ready soon"
			r, err = c.receive()
		}
		return c.done(r, err)
	})
	if err != nil || a.scheme != explicit {
		return err
	}
	if err := c.do("AUTH", "TLS"); err != nil {
		return advise(err, "the server does not offer TLS; ask its owner to turn that on, or use ftp://, which encrypts nothing")
	}
	return c.startTLS(a.tls)
}

func (a account) logIn(c *client) error {
	r, err := c.ask("USER", a.user)
	if r.code == 331 && err == nil {
		r, err = c.ask("PASS", string(a.password))
	}
	if err == nil && r.code/100 == 2 {
		return nil
	}
	said := a.hidePassword(cmp.Or(err, error(r)).Error())
	switch {
	case r.mentions("too many", "maximum") && !r.mentions("attempt", "tries", "failed log", "failures", "password"):
		return fmt.Errorf("the server has too many connections; lower `connections` (%s)", said)
	case c.conn.Err() != nil || r.code/100 == 4 && r.code != 430:
		return errors.New(said)
	case c.tls == nil && (r.code == 534 || r.mentions("encrypt", "tls", "ssl", "secure")):
		return fmt.Errorf("the server requires TLS; use ftpes:// instead of ftp:// (%s)", said)
	}
	return fmt.Errorf("%w of %s; check the user in the URL, and `password` (%s)", folder.ErrLogin, a.user, said)
}

// hidePassword is for servers that quote the command that they refuse.
func (a account) hidePassword(said string) string {
	if words := strings.Fields(string(a.password)); len(words) > 0 {
		return strings.ReplaceAll(said, strings.Join(words, " "), fmt.Sprint(a.password))
	}
	return said
}

// prepare sets the session up, and learns what the server can do.
func (c *client) prepare() error {
	if c.tls != nil {
		_, _ = c.ask("PBSZ", "0") // PROT fails if this mattered
		if err := c.do("PROT", "P"); err != nil {
			return advise(err, "the server will not encrypt files and listings; ask its owner to allow PROT P")
		}
	}
	features, _ := c.ask("FEAT", "") // an old server has none
	for line := range strings.Lines(strings.ToUpper(features.text)) {
		switch feature, _ := word(strings.TrimSpace(line)); feature {
		case "MLST", "MLSD":
			c.hasMLSD = true
		case "UTF8":
			_, _ = c.ask("OPTS", "UTF8 ON") // whatever comes of it, names go back as they came
		}
	}
	if err := c.do("TYPE", "I"); err != nil {
		return advise(err, "the server will not send files unchanged; ask its owner to allow binary transfers")
	}
	// Paths are sent whole, so that no name can pass for an option or lose a leading space.
	r, err := c.ask("PWD", "")
	if first, last := strings.Index(r.text, `"`), strings.LastIndex(r.text, `"`); err == nil && first+1 < last {
		c.home = strings.ReplaceAll(r.text[first+1:last], `""`, `"`)
	}
	return c.conn.Err()
}

// advise puts a remedy in front of a refusal, and leaves other errors alone.
func advise(err error, advice string) error {
	if _, refused := refusal(err); refused {
		return fmt.Errorf("%s (%w)", advice, err)
	}
	return err
}
