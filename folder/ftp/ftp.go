// Package ftp is folders on FTP servers: ftp:// in the clear, ftpes:// with
// explicit TLS and ftps:// with implicit TLS.
//
// It speaks the protocol itself, because a folder must see what client
// libraries hide: each line of a listing, and the text of a final reply, where
// servers own up to a listing that is empty or short.
package ftp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"time"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/folder"
)

const (
	explicit = "ftpes"
	implicit = "ftps"
)

// Folder is a folder on an FTP server. Its times are those that the server
// shows, taken for UTC.
type Folder struct {
	at   folder.URL
	pool *folder.Pool[*client]

	large map[string]bool // the folders that were not small when last listed
	// What the server did once a file was given a hidden name.
	showsHidden, omitsHidden bool
}

// New checks the settings, and contacts nobody.
func New(at folder.URL, server folder.Server, pools *folder.Pools) (*Folder, error) {
	a := account{scheme: at.Scheme, user: cmp.Or(at.User, "anonymous"), password: server.Password, timeout: time.Duration(server.Timeout)}
	keys := []string{"password", "timeout", "connections"}
	var err error
	if at.Scheme == explicit || at.Scheme == implicit {
		keys = append(keys, "ca_file", "old_ciphers")
		a.tls, err = newTLSConfig(at.Host, server)
	}
	if strings.ContainsAny(string(a.password), "\r\n\x00") {
		err = errors.Join(err, definition.At(errors.New("has a line break, which FTP can't send; remove it"), "password"))
	}
	if err := errors.Join(err, server.Only(at.Scheme+"://", keys...)); err != nil {
		return nil, err
	}
	return &Folder{at: at, pool: folder.NewPool(pools, at, server, a.connect), large: map[string]bool{}}, nil
}

// hold runs talk with the whole path of name, and keeps the connection after success.
func (f *Folder) hold(ctx context.Context, name string, talk func(v visit, whole string) error) (*folder.Lease[*client], error) {
	return f.pool.Hold(ctx, func(c *client) error {
		whole, err := c.locate(f.at, name)
		if err != nil {
			return err
		}
		return talk(visit{c, ctx, f.large}, whole)
	})
}

// do is hold for what is over at once. talk may be repeated.
func (f *Folder) do(ctx context.Context, op, name string, talk func(v visit, whole string) error) error {
	lease, err := f.hold(ctx, name, talk)
	if err == nil {
		lease.Release()
	}
	return f.explain(op, name, err)
}

func (f *Folder) explain(op, name string, err error) error {
	if err == nil || folder.IsOutage(err) {
		return err
	}
	return &fs.PathError{Op: op, Path: path.Join(f.at.Path, name), Err: err}
}

func (c *client) locate(at folder.URL, name string) (string, error) {
	located, err := at.Locate(name)
	switch {
	case err != nil || path.IsAbs(located):
		return located, err
	case c.home == "":
		return "", errors.New("the server does not say where a login begins; give the folder's whole path in the URL")
	}
	return path.Join(c.home, located), nil
}

// Make implements folder.Folder.
func (f *Folder) Make(ctx context.Context) error {
	return f.do(ctx, "make", ".", func(v visit, dir string) error { return v.makeFolder(dir, "") })
}

// makeFolder makes dir and the folders above it, but not top.
func (v visit) makeFolder(dir, top string) error {
	err := v.enter(dir)
	if !errors.Is(err, fs.ErrNotExist) || dir == top || dir == path.Dir(dir) {
		return err
	}
	if err := v.makeFolder(path.Dir(dir), top); err != nil && !errors.Is(err, fs.ErrPermission) {
		return err
	}
	if err = v.do("MKD", dir); err == nil || v.do("CWD", dir) == nil { // another may have made it
		return nil
	}
	return advise(err, fmt.Sprintf("the server has no such folder as %s, and will not make it; check the path, or have its owner make it", dir))
}

// List implements folder.Folder.
func (f *Folder) List(ctx context.Context, dir string) ([]folder.Entry, error) {
	var items []item
	err := f.do(ctx, "list", dir, func(v visit, whole string) (err error) {
		items, err = v.list(whole)
		return err
	})
	if err != nil {
		return nil, err
	}
	entries := make([]folder.Entry, 0, len(items))
	for _, it := range items {
		if it.kind != special {
			entries = append(entries, it.entry(path.Join(dir, it.name)))
		}
	}
	return entries, nil
}

// Stat implements folder.Folder.
func (f *Folder) Stat(ctx context.Context, name string) (entry folder.Entry, err error) {
	err = f.do(ctx, "find", name, func(v visit, whole string) error {
		if name == "." {
			entry = folder.Entry{Path: name, IsDir: true}
			return v.enter(whole)
		}
		it, err := v.find(whole)
		entry = it.entry(name)
		return err
	})
	return entry, err
}

// find is lookUp, with links and special files absent.
func (v visit) find(whole string) (item, error) {
	it, err := v.lookUp(whole)
	if err == nil && it.kind == special {
		return it, fs.ErrNotExist
	}
	return it, err
}

// explainRefusal tells a file that is absent from one that is out of bounds, which FTP's codes do not.
func (v visit) explainRefusal(err error, action, whole string) error {
	if r, _ := refusal(err); !isUnavailable(err) && r.code != 553 {
		return err
	}
	if _, findErr := v.find(whole); findErr != nil {
		return findErr
	}
	return denied(action, err)
}

// Remove implements folder.Folder.
func (f *Folder) Remove(ctx context.Context, name string) error {
	return f.do(ctx, "remove", name, func(v visit, whole string) error {
		return v.explainRefusal(v.do("DELE", whole), "delete files", whole)
	})
}
