// Package gpgtest makes keys and messages with the real gpg, in a throwaway home.
package gpgtest

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
)

// Passphrase locks the keys that NewKey is asked to lock.
const Passphrase = "correct horse"

// The algorithms of a key: its primary key's, and its encryption subkey's.
var (
	Curve = [2]string{"ed25519", "cv25519"}
	RSA   = [2]string{"rsa2048", "rsa2048"}
)

// Home is one keyring, with its agent.
type Home struct {
	t   testing.TB
	Dir string
}

// New returns an empty home that ends with the test. It skips if there is no gpg.
func New(t testing.TB) *Home {
	t.Helper()
	if _, err := exec.LookPath("gpg"); err != nil {
		t.Skip("gpg is not installed")
	}
	dir, err := os.MkdirTemp("", "gpg") //nolint:usetesting // a test's folder has too long a path for the agent's socket
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = exec.Command("gpgconf", "--homedir", dir, "--kill", "gpg-agent").Run()
		_ = os.RemoveAll(dir)
	})
	if err := os.WriteFile(filepath.Join(dir, "gpg-agent.conf"), []byte("s2k-count 65536\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	return &Home{t, dir}
}

// Run gives gpg its input, and returns its output.
func (h *Home) Run(input []byte, args ...string) []byte {
	h.t.Helper()
	always := []string{"--homedir", h.Dir, "--batch", "--yes", "--pinentry-mode", "loopback", "--trust-model", "always", "--s2k-count", "65536", "--passphrase", Passphrase}
	command := exec.Command("gpg", append(always, args...)...)
	var complaints bytes.Buffer
	command.Stdin, command.Stderr = bytes.NewReader(input), &complaints
	output, err := command.Output()
	if err != nil {
		h.t.Fatalf("gpg %q: %v\n%s", args, err, &complaints)
	}
	return output
}

var fingerprint = regexp.MustCompile(`(?m)^fpr:+(\w+):`)

// NewKey makes a locked key that never expires, and returns its fingerprint. The options are gpg's.
func (h *Home) NewKey(name string, algorithms [2]string, options ...string) string {
	h.t.Helper()
	h.Run(nil, append(options, "--quick-generate-key", name, algorithms[0], "sign", "never")...)
	key := string(fingerprint.FindSubmatch(h.Run(nil, "--with-colons", "--list-keys", "="+name))[1])
	h.Run(nil, append(options, "--quick-add-key", key, algorithms[1], "encr", "never")...)
	return key
}

// Public exports keys, armoured.
func (h *Home) Public(keys ...string) []byte {
	return h.Run(nil, append([]string{"--armor", "--export"}, keys...)...)
}

// Secret exports a key with its secret, armoured.
func (h *Home) Secret(key string) []byte { return h.Run(nil, "--armor", "--export-secret-keys", key) }

// Seal signs and encrypts.
func (h *Home) Seal(plain []byte, from, to string, options ...string) []byte {
	return h.Run(plain, append(options, "--local-user", from, "--recipient", to, "--sign", "--encrypt")...)
}
