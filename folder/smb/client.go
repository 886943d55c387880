package smb

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/cloudsoda/go-smb2"

	"github.com/chute/chute/folder"
	"github.com/chute/chute/folder/remote"
)

// The NTSTATUS codes that the library leaves to its callers.
const (
	statusNoSuchFile       = 0xC000000F
	statusSharingViolation = 0xC0000043
	statusLockConflict     = 0xC0000054
	statusDeletePending    = 0xC0000056
	statusLogonFailure     = 0xC000006D
	statusShareDeleted     = 0xC00000C9
	statusBadShareName     = 0xC00000CC
	statusNotADirectory    = 0xC0000103
	statusSessionDeleted   = 0xC0000203
	statusPathNotCovered   = 0xC0000257
	statusSessionExpired   = 0xC000035C
)

const (
	chunkSize = 256 << 10
	// The library reads only the owner's write bit of these.
	dirMode, fileMode = 0o700, 0o600
)

func statusOf(err error) uint32 {
	if reply, ok := errors.AsType[*smb2.ResponseError](err); ok {
		return reply.Code
	}
	return 0
}

// client implements remote.Client. A name is /SHARE/PATH.
type client struct {
	ctx     context.Context
	conn    *folder.Conn
	session *smb2.Session
	shares  map[string]*smb2.Share
}

// translate gives errors the meanings of package folder, and ends a session that is of no more use.
func (c *client) translate(err error) error {
	switch statusOf(err) {
	case statusDeletePending, statusNotADirectory, statusNoSuchFile:
		return fs.ErrNotExist
	case statusSharingViolation, statusLockConflict:
		return fmt.Errorf("%w: a program has it open", folder.ErrChanged)
	case statusPathNotCovered:
		return errors.New("it is a DFS link; give the server and share that it leads to")
	case statusShareDeleted, statusSessionDeleted, statusSessionExpired:
		c.conn.Break(errors.New("the server ended the session"))
	}
	if invalid, ok := errors.AsType[*smb2.InvalidResponseError](err); ok {
		c.conn.Break(fmt.Errorf("the server's reply was damaged or forged: %w", invalid))
	}
	return err
}

func split(name string) (share, rest string) {
	share, rest, _ = strings.Cut(strings.TrimPrefix(name, "/"), "/")
	return strings.ToLower(share), rest
}

// on calls do with a name's share and its path there.
func on[T any](c *client, name string, do func(*smb2.Share, string) (T, error)) (result T, err error) {
	share, rest := split(name)
	if strings.Contains(rest, `\`) {
		return result, fs.ErrInvalid
	}
	if c.shares[share] == nil {
		mounted, err := c.session.Mount(share)
		switch {
		case statusOf(err) == statusBadShareName:
			return result, fmt.Errorf("the server has no share named %s", share)
		case errors.Is(err, fs.ErrPermission):
			return result, fmt.Errorf("the server does not let this user into the share %s", share)
		case err != nil:
			return result, c.translate(err)
		}
		c.shares[share] = mounted.WithContext(c.ctx)
	}
	result, err = do(c.shares[share], rest)
	return result, c.translate(err)
}

func (c *client) do(name string, do func(*smb2.Share, string) error) error {
	_, err := on(c, name, func(share *smb2.Share, rest string) (any, error) { return nil, do(share, rest) })
	return err
}

func (c *client) ChunkSize() int { return chunkSize }
func (c *client) Close() error   { return c.session.Logoff() }

func (c *client) Stat(name string) (fs.FileInfo, error)  { return on(c, name, (*smb2.Share).Stat) }
func (c *client) Lstat(name string) (fs.FileInfo, error) { return on(c, name, (*smb2.Share).Lstat) }
func (c *client) Remove(name string) error               { return c.do(name, (*smb2.Share).Remove) }

func (c *client) ReadDir(dir string) ([]fs.FileInfo, error) {
	return on(c, dir, func(share *smb2.Share, rest string) ([]fs.FileInfo, error) {
		infos, err := share.ReadDir(rest)
		if rest == "" && statusOf(err) == statusNoSuchFile {
			return nil, nil // the top of an empty drive has not even "."
		}
		if statusOf(err) != 0 { // servers refuse to list a file in many ways
			if info, err := share.Stat(rest); err == nil && !info.IsDir() {
				return nil, fs.ErrNotExist
			}
		}
		if i := slices.IndexFunc(infos, func(info fs.FileInfo) bool { return strings.Contains(info.Name(), `\`) }); i >= 0 {
			return nil, fmt.Errorf("the server lists %q, which is not a name", infos[i].Name())
		}
		return infos, err
	})
}

func (c *client) MkdirAll(dir string) error {
	return c.do(dir, func(share *smb2.Share, rest string) error { return share.MkdirAll(rest, dirMode) })
}

func (c *client) Rename(from, to string) error {
	source, _ := split(from)
	target, rest := split(to)
	if source != target {
		return errors.New("a file can't be moved to another share")
	}
	return c.do(from, func(share *smb2.Share, from string) error { return share.Rename(from, rest) })
}

func (c *client) Open(name string) (remote.File, error) {
	opened, err := on(c, name, (*smb2.Share).Open)
	return file{opened, c, name}, err
}

func (c *client) Create(name string) (io.WriteCloser, error) {
	made, err := on(c, name, func(share *smb2.Share, rest string) (*smb2.File, error) {
		return share.OpenFile(rest, os.O_WRONLY|os.O_CREATE|os.O_EXCL, fileMode)
	})
	return newFile{made}, err
}

type file struct {
	*smb2.File
	client *client
	name   string
}

// Finish closes first, since Samba keeps giving the time that a file had when it was opened.
func (f file) Finish() fs.FileInfo {
	_ = f.Close()
	info, _ := f.client.Lstat(f.name)
	return info
}

func (f file) ReadAt(p []byte, offset int64) (int, error) {
	n, err := f.File.ReadAt(p, offset)
	return n, f.client.translate(err)
}

type newFile struct{ *smb2.File }

func (f newFile) Close() error { return errors.Join(f.Sync(), f.File.Close()) }
