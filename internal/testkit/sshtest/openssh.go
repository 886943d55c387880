// Package sshtest runs SFTP servers on loopback: the real OpenSSH, and an odd one that misbehaves to order.
package sshtest

import (
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/pem"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/chute/chute/internal/testkit/inetd"
)

// OpenSSH lets the user who runs it in by a key, to the machine's own files.
type OpenSSH struct {
	*inetd.Server
	User     string
	KeyFile  string
	HostKeys []ssh.PublicKey // Ed25519, then ECDSA
	// AuthorizedKeys is the file of keys that may log in.
	AuthorizedKeys string
}

// Start runs a server until the test ends. Each setting is a line of sshd_config.
func Start(t testing.TB, settings ...string) *OpenSSH {
	t.Helper()
	s, err := Launch(t.TempDir(), settings...)
	if errors.Is(err, exec.ErrNotFound) {
		t.Skip("sshd is not installed")
	} else if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}

// Launch is Start outside a test. It keeps its files in dir, and the caller closes it.
func Launch(dir string, settings ...string) (*OpenSSH, error) {
	sshd, err := inetd.Find("sshd")
	if err != nil {
		return nil, err
	}
	me, err := user.Current()
	if err != nil {
		return nil, err
	}
	s := &OpenSSH{User: me.Username, KeyFile: filepath.Join(dir, "id"), AuthorizedKeys: filepath.Join(dir, "authorized_keys")}
	var errs []error
	write := func(file string, content []byte) { errs = append(errs, os.WriteFile(file, content, 0o600)) }
	writeKey := func(file string, key any, err error) ssh.PublicKey {
		block, marshalErr := ssh.MarshalPrivateKey(key, "")
		signer, signerErr := ssh.NewSignerFromKey(key)
		if err = errors.Join(err, marshalErr, signerErr); err != nil {
			panic(err) // fresh keys of these types are always fit
		}
		write(file, pem.EncodeToMemory(block))
		return signer.PublicKey()
	}
	_, userKey, err := ed25519.GenerateKey(nil)
	write(s.AuthorizedKeys, ssh.MarshalAuthorizedKey(writeKey(s.KeyFile, userKey, err)))
	_, edKey, edErr := ed25519.GenerateKey(nil)
	ecKey, ecErr := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	edFile, ecFile, config := filepath.Join(dir, "host_ed25519"), filepath.Join(dir, "host_ecdsa"), filepath.Join(dir, "sshd_config")
	s.HostKeys = []ssh.PublicKey{writeKey(edFile, edKey, edErr), writeKey(ecFile, ecKey, ecErr)}
	write(config, fmt.Appendf(nil, `%s
HostKey %q
HostKey %q
AuthorizedKeysFile %q
StrictModes no
PasswordAuthentication no
KbdInteractiveAuthentication no
Subsystem sftp internal-sftp
`, strings.Join(settings, "\n"), edFile, ecFile, s.AuthorizedKeys))
	if os.Geteuid() == 0 {
		errs = append(errs, os.MkdirAll("/run/sshd", 0o755)) // root's sshd insists on it
	}
	if output, err := exec.Command(sshd, "-t", "-f", config).CombinedOutput(); err != nil {
		errs = append(errs, fmt.Errorf("sshd: %w: %s", err, output))
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	s.Server, err = inetd.Run(nil, sshd, "-i", "-f", config, "-E", filepath.Join(dir, "log"))
	return s, err
}

// Fingerprint is that of the host key that clients prefer.
func (s *OpenSSH) Fingerprint() string { return ssh.FingerprintSHA256(s.HostKeys[0]) }

// URL names a directory, by way of address, which is the server's or a proxy's.
func (s *OpenSSH) URL(address, dir string) string {
	return "sftp://" + s.User + "@" + address + escape(dir)
}

// Keys is the keys that go beside the URL in YAML, with commas between.
func (s *OpenSSH) Keys() string {
	return fmt.Sprintf("key_file: %q, host_key: %q", s.KeyFile, s.Fingerprint())
}

func escape(dir string) string { return (&url.URL{Path: dir}).EscapedPath() }
