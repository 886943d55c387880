// Package smb is a folder on a Windows or Samba share.
package smb

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"sync/atomic"

	"github.com/cloudsoda/go-smb2"

	"github.com/chute/chute/folder"
	"github.com/chute/chute/folder/remote"
)

// New returns the folder at a URL, whose path begins with the share.
func New(at folder.URL, server folder.Server, pools *folder.Pools) (*remote.Folder, error) {
	errs := []error{server.Only("smb://", "password", "timeout", "connections")}
	if !strings.HasPrefix(at.Path, "/") || at.Path == "/" {
		errs = append(errs, errors.New("the URL needs a share, as in smb://user@host/share/folder"))
	}
	if strings.Contains(at.Path, `\`) {
		errs = append(errs, errors.New(`the URL's path has a \; write / between the share and its folders`))
	}
	if at.User == "" || server.Password == "" {
		errs = append(errs, errors.New("a share needs a user, as in smb://user@host/share or smb://DOMAIN;user@host/share, and `password`; "+
			"a guest's session can't be signed"))
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	return remote.New(at, server, pools, 0, func(_ context.Context, conn *folder.Conn) (remote.Client, error) {
		return connect(conn, at, server.Password)
	}), nil
}

func connect(conn *folder.Conn, at folder.URL, password folder.Secret) (remote.Client, error) {
	account := &smb2.NTLMInitiator{User: at.User, Password: string(password)}
	if i := strings.IndexAny(at.User, `;\`); i >= 0 {
		account.Domain, account.User = at.User[:i], at.User[i+1:]
	}
	dialer := smb2.Dialer{Initiator: account, Negotiator: smb2.Negotiator{RequireMessageSigning: true}}
	// Without a context that ends, the library can wait for ever for credits from a dead connection.
	ctx, cancel := context.WithCancel(context.Background())
	watched := &watchedConn{Conn: conn, ended: cancel}
	session, err := dialer.DialConn(ctx, watched, at.Host)
	if err == nil {
		// A server can make a guest of an unknown user, and the library then drops signing without a word.
		if err = session.WithContext(ctx).Echo(); err == nil && !watched.signs.Load() {
			err = fs.ErrPermission
		}
	}
	if err == nil {
		return &client{ctx: ctx, conn: conn, session: session.WithContext(ctx), shares: map[string]*smb2.Share{}}, nil
	}
	cancel()
	switch status := statusOf(err); {
	case status == statusLogonFailure, errors.Is(err, fs.ErrPermission), strings.Contains(err.Error(), "guest account"):
		return nil, fmt.Errorf("%w of %s; check the user, the domain and `password`", folder.ErrLogin, at.User)
	case status != 0:
		return nil, fmt.Errorf("%w of %s: %w", folder.ErrLogin, at.User, err)
	default:
		return nil, fmt.Errorf("no SMB session could be set up with %s; check that it speaks SMB 2 or 3 on this port: %w", at.Address(), cmp.Or(conn.Err(), err))
	}
}

// watchedConn tells of the end of the library's reading, and whether it signs.
type watchedConn struct {
	*folder.Conn
	ended func()
	signs atomic.Bool // the last packet was signed or encrypted
}

func (c *watchedConn) Write(packet []byte) (int, error) {
	const flagsAt, signed = 16, 0x08
	if len(packet) > flagsAt {
		c.signs.Store(bytes.HasPrefix(packet, []byte("\xfdSMB")) || packet[flagsAt]&signed != 0)
	}
	return c.Conn.Write(packet)
}

func (c *watchedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if err != nil {
		c.ended()
	}
	return n, err
}
