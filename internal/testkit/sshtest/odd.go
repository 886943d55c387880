package sshtest

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"sync"
	"syscall"
	"testing"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"

	"github.com/chute/chute/internal/testkit/inetd"
)

// Password is the one that an Odd server takes: from the user "asked" only as
// the answer to a question, and from any other only as a password.
const Password = "open sesame"

// Odd is a small SFTP server of the machine's own files that does what its Hook
// says. Like many, it lets a rename overwrite.
type Odd struct {
	*inetd.Server
	Fingerprint string

	mu     sync.Mutex
	hook   Hook
	counts map[string]int
}

// Call is a request. Its Verb is Open, Read, Close, List, Stat, Rename, Remove, Mkdir or Create.
type Call struct {
	Verb, Path string
	Offset     int64
	// Limit, if a hook sets it, shortens the reply to a Read.
	Limit int
	// Conn is for a hook that wants to hang up, or to send keepalives.
	Conn ssh.Conn
}

// Hook sees each request first. Its error is the reply.
type Hook func(*Call) error

// StartOdd runs a server until the test ends.
func StartOdd(t testing.TB) *Odd {
	t.Helper()
	_, key, _ := ed25519.GenerateKey(nil)
	signer, err := ssh.NewSignerFromKey(key)
	if err != nil {
		t.Fatal(err)
	}
	admit := func(right bool) (*ssh.Permissions, error) {
		if !right {
			return nil, errors.New("no")
		}
		return nil, nil
	}
	config := &ssh.ServerConfig{
		PasswordCallback: func(c ssh.ConnMetadata, given []byte) (*ssh.Permissions, error) {
			return admit(c.User() != "asked" && string(given) == Password)
		},
		KeyboardInteractiveCallback: func(c ssh.ConnMetadata, ask ssh.KeyboardInteractiveChallenge) (*ssh.Permissions, error) {
			answers, err := ask("", "", []string{"Password: "}, []bool{false})
			return admit(err == nil && c.User() == "asked" && answers[0] == Password)
		},
	}
	config.AddHostKey(signer)
	s := &Odd{Fingerprint: ssh.FingerprintSHA256(signer.PublicKey()), counts: map[string]int{}}
	if s.Server, err = inetd.Serve(func(_ context.Context, conn *net.TCPConn) { s.serve(conn, config) }); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}

// URL names a directory, by way of address, which is the server's or a proxy's.
func (s *Odd) URL(address, dir string) string { return "sftp://partner@" + address + escape(dir) }

// Keys is the keys that go beside the URL in YAML, with commas between.
func (s *Odd) Keys() string {
	return fmt.Sprintf("password: %q, host_key: %q", Password, s.Fingerprint)
}

// On replaces the hook. With nil, the server behaves.
func (s *Odd) On(hook Hook) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hook = hook
}

// Count is the number of requests with a verb so far.
func (s *Odd) Count(verb string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.counts[verb]
}

func (s *Odd) serve(conn net.Conn, config *ssh.ServerConfig) {
	secure, channels, requests, err := ssh.NewServerConn(conn, config)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	for offered := range channels {
		channel, requests, err := offered.Accept()
		if err != nil {
			return
		}
		if request, ok := <-requests; ok {
			_ = request.Reply(true, nil)
		}
		go ssh.DiscardRequests(requests)
		d := disk{s, secure}
		_ = sftp.NewRequestServer(channel, sftp.Handlers{FileGet: d, FilePut: d, FileCmd: d, FileList: d}).Serve()
		channel.Close()
	}
}

// disk answers one connection's requests.
type disk struct {
	*Odd
	conn ssh.Conn
}

func (d disk) tell(call *Call) error {
	d.mu.Lock()
	hook := d.hook
	d.counts[call.Verb]++
	d.mu.Unlock()
	if call.Conn = d.conn; hook == nil {
		return nil
	}
	return hook(call)
}

func (d disk) Fileread(r *sftp.Request) (io.ReaderAt, error) {
	if err := d.tell(&Call{Verb: "Open", Path: r.Filepath}); err != nil {
		return nil, err
	}
	opened, err := os.Open(r.Filepath)
	return &oddFile{file: opened, disk: d}, err
}

func (d disk) Filewrite(r *sftp.Request) (io.WriterAt, error) {
	if err := d.tell(&Call{Verb: "Create", Path: r.Filepath}); err != nil {
		return nil, err
	}
	return os.Create(r.Filepath)
}

func (d disk) Filecmd(r *sftp.Request) error {
	if err := d.tell(&Call{Verb: r.Method, Path: r.Filepath}); err != nil {
		return err
	}
	switch r.Method {
	case "Rename":
		return os.Rename(r.Filepath, r.Target)
	case "Remove":
		return os.Remove(r.Filepath)
	case "Mkdir":
		return os.Mkdir(r.Filepath, 0o700)
	default:
		return sftp.ErrSSHFxOpUnsupported
	}
}

func (d disk) Filelist(r *sftp.Request) (sftp.ListerAt, error) {
	// The answer is found first, so that a hook can delete what it is about.
	var infos listing
	info, err := os.Lstat(r.Filepath)
	if errors.Is(err, syscall.ENOTDIR) {
		err = fs.ErrNotExist
	}
	if r.Method != "List" {
		infos = listing{info}
	} else if err == nil {
		var entries []fs.DirEntry
		entries, err = os.ReadDir(r.Filepath)
		for _, entry := range entries {
			if info, err := entry.Info(); err == nil {
				infos = append(infos, info)
			}
		}
	}
	return infos, cmp.Or(d.tell(&Call{Verb: r.Method, Path: r.Filepath}), err)
}

type listing []fs.FileInfo

func (l listing) ListAt(into []fs.FileInfo, offset int64) (int, error) {
	if offset >= int64(len(l)) {
		return 0, io.EOF
	}
	return copy(into, l[offset:]), nil
}

type oddFile struct {
	file    *os.File
	disk    disk
	aborted bool
}

func (f *oddFile) ReadAt(p []byte, offset int64) (int, error) {
	call := &Call{Verb: "Read", Path: f.file.Name(), Offset: offset, Limit: len(p)}
	if err := f.disk.tell(call); err != nil {
		return 0, err
	}
	return f.file.ReadAt(p[:min(len(p), call.Limit)], offset)
}

// TransferError is called before Close if the client hung up instead of closing the file.
func (f *oddFile) TransferError(error) { f.aborted = true }

func (f *oddFile) Close() error {
	if !f.aborted {
		_ = f.disk.tell(&Call{Verb: "Close", Path: f.file.Name()})
	}
	return f.file.Close()
}
