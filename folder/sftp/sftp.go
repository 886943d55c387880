// Package sftp is a folder on an SFTP server.
package sftp

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"time"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/folder"
	"github.com/chute/chute/folder/remote"
)

const (
	usualChunk   = 32 << 10  // what every server must take
	openSSHChunk = 255 << 10 // since it has the limits extension
)

// New returns the folder at a URL. Keys are read at each login, so they can be replaced meanwhile.
func New(at folder.URL, server folder.Server, pools *folder.Pools) (*remote.Folder, error) {
	errs := []error{
		server.Only("sftp://", "password", "key_file", "passphrase", "host_key", "known_hosts", "old_ciphers", "timeout", "connections"),
		definition.At(checkFingerprints(server.HostKey), "host_key"),
	}
	switch {
	case at.User == "":
		errs = append(errs, errors.New("the URL needs a user, as in sftp://user@host/folder"))
	case server.Password == "" && server.KeyFile == "":
		errs = append(errs, errors.New("an SFTP server needs `password` or `key_file`"))
	case strings.Contains(server.KeyFile, "PRIVATE KEY"):
		errs = append(errs, definition.At(errors.New("must be the path of a key, not the key itself"), "key_file"))
	case server.Passphrase != "" && server.KeyFile == "":
		errs = append(errs, definition.At(errors.New("belongs to `key_file`; the account's own goes in `password`"), "passphrase"))
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	return remote.New(at, server, pools, time.Second, (&login{at: at, server: server}).connect), nil
}

// client implements remote.Client.
type client struct {
	*sftp.Client
	ssh       *ssh.Client
	chunkSize int
}

func startClient(secure *ssh.Client, conn *folder.Conn) (remote.Client, error) {
	channel, requests, err := secure.OpenChannel("session", nil)
	if err != nil {
		return nil, fmt.Errorf("the server took the login, but allows no session: %w", err)
	}
	go ssh.DiscardRequests(requests)
	go func() { _, _ = io.Copy(io.Discard, channel.Stderr()) }() // or it would use up the window
	if ok, err := channel.SendRequest("subsystem", true, ssh.Marshal(struct{ Name string }{"sftp"})); err != nil || !ok {
		return nil, errors.New("the server took the login, but offers this account no SFTP")
	}
	c := &client{ssh: secure, chunkSize: usualChunk}
	// The library's own concurrent reads lose the bytes that a short reply leaves out.
	c.Client, err = sftp.NewClientPipe(conn.Inner(channel), requestPipe{channel, conn}, sftp.UseConcurrentReads(false), sftp.UseConcurrentWrites(true))
	if err != nil {
		return nil, fmt.Errorf("the server took the login, but then did not speak SFTP; the account's shell may print a greeting: %w", err)
	}
	if _, ok := c.HasExtension("limits@openssh.com"); ok && strings.Contains(string(secure.ServerVersion()), "OpenSSH") {
		c.chunkSize = openSSHChunk
	}
	return c, sftp.MaxPacketUnchecked(c.chunkSize)(c.Client)
}

// requestPipe is where the library writes.
type requestPipe struct {
	channel ssh.Channel
	conn    *folder.Conn
}

// Write never gives the io.EOF of a closed channel, which the library would
// take for the end of a listing or a file.
func (p requestPipe) Write(request []byte) (int, error) {
	n, err := p.channel.Write(request)
	if err != nil {
		p.conn.Break(errors.New("the server closed the connection"))
		err = p.conn.Err()
	}
	return n, err
}

// Close is called when the library stops reading replies.
func (p requestPipe) Close() error {
	p.conn.Break(errors.New("the server sent something that is not SFTP"))
	return nil
}

func (c *client) ChunkSize() int { return c.chunkSize }
func (c *client) Close() error   { return errors.Join(c.ssh.Close(), c.Client.Close()) }

func (c *client) Open(name string) (remote.File, error) {
	opened, err := c.Client.Open(name)
	return file{opened}, err
}

type file struct{ *sftp.File }

// Finish asks by the handle. By name, it could make a mailbox delete the next file of that name.
func (f file) Finish() fs.FileInfo {
	defer f.Close()
	info, _ := f.Stat()
	return info
}

func (c *client) Create(name string) (io.WriteCloser, error) {
	made, err := c.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL)
	_, syncs := c.HasExtension("fsync@openssh.com")
	return newFile{made, syncs}, err
}

// Rename tells of a name that was taken since the caller looked.
func (c *client) Rename(from, to string) error {
	err := c.Client.Rename(from, to)
	if _, vague := errors.AsType[*sftp.StatusError](err); vague {
		if _, err := c.Lstat(to); err == nil {
			return fs.ErrExist
		}
		if path.Dir(from) != path.Dir(to) {
			return fmt.Errorf("the server will not move it to %s; check that both are on the same file system there, and that this user may rename files (%w)", path.Dir(to), err)
		}
	}
	return err
}

type newFile struct {
	*sftp.File
	syncs bool
}

func (f newFile) Close() (err error) {
	if f.syncs {
		err = f.Sync()
	}
	if errors.Is(err, fs.ErrPermission) { // OpenSSH offers it even where it is switched off
		err = nil
	}
	return errors.Join(err, f.File.Close())
}
