package sftp

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

func checkFingerprints(pinned []string) error {
	for _, text := range pinned {
		encoded, ok := strings.CutPrefix(strings.TrimRight(text, "="), "SHA256:")
		if sum, err := base64.RawStdEncoding.DecodeString(encoded); !ok || err != nil || len(sum) != 32 {
			return errors.New("must be a fingerprint that begins with SHA256:, as `ssh-keygen -l` prints it; without this key, `chute check` shows the server's")
		}
	}
	return nil
}

// hostKeyAlgorithms begins as OpenSSH's list does, so that people see the fingerprint that they know.
func (l *login) hostKeyAlgorithms() (algorithms []string) {
	offer := func(keyType string, names ...string) {
		if !slices.ContainsFunc(l.refused, func(u *untrustedKey) bool { return u.key.Type() == keyType }) {
			algorithms = append(algorithms, names...)
		}
	}
	for _, name := range []string{ssh.KeyAlgoED25519, ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA521} {
		offer(name, name)
	}
	offer(ssh.KeyAlgoRSA, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256)
	if l.server.KnownHosts != "" {
		for _, name := range []string{ssh.CertAlgoED25519v01, ssh.CertAlgoECDSA256v01, ssh.CertAlgoECDSA384v01, ssh.CertAlgoECDSA521v01} {
			offer(name, name)
		}
		offer(ssh.CertAlgoRSAv01, ssh.CertAlgoRSASHA512v01, ssh.CertAlgoRSASHA256v01)
	}
	if l.server.OldCiphers {
		offer(ssh.KeyAlgoRSA, ssh.KeyAlgoRSA)
		offer("ssh-dss", "ssh-dss")
	}
	return algorithms
}

// hostKeyCheck trusts a key that is pinned or in known_hosts, unless it is revoked there.
func (l *login) hostKeyCheck() (ssh.HostKeyCallback, error) {
	inFile := func(string, net.Addr, ssh.PublicKey) error { return &knownhosts.KeyError{} }
	if l.server.KnownHosts != "" {
		var err error
		if inFile, err = knownhosts.New(l.server.KnownHosts); err != nil {
			return nil, fmt.Errorf("known_hosts can't be read: %w", err)
		}
	}
	return func(host string, address net.Addr, key ssh.PublicKey) error {
		err := inFile(host, address, key)
		_, revoked := errors.AsType[*knownhosts.RevokedError](err)
		isPin := func(pin string) bool { return strings.TrimRight(pin, "=") == ssh.FingerprintSHA256(key) }
		if err == nil || !revoked && slices.ContainsFunc(l.server.HostKey, isPin) {
			return nil
		}
		mismatch, ok := errors.AsType[*knownhosts.KeyError](err)
		expected := l.server.HostKey != nil || ok && len(mismatch.Want) > 0
		return &untrustedKey{key: key, host: host, file: l.server.KnownHosts, changed: expected, revoked: revoked}
	}, nil
}

// untrustedKey is the refusal of a server's key.
type untrustedKey struct {
	key              ssh.PublicKey
	host, file       string
	changed, revoked bool
}

func (u *untrustedKey) Error() string {
	fingerprint := ssh.FingerprintSHA256(u.key)
	problem, remedy := "is not known", "add this line beside its URL in chute.yaml: host_key: "+fingerprint
	if u.file != "" {
		remedy = "add this line to " + u.file + ": " + knownhosts.Line([]string{u.host}, u.key)
	}
	switch {
	case u.revoked:
		return fmt.Sprintf("the host key of %s, %s, is revoked in %s", u.host, fingerprint, u.file)
	case u.changed:
		problem = "is not the one expected, so the server has a new key or someone is posing as it"
	}
	return fmt.Sprintf("the host key of %s %s. Its fingerprint is %s (%s). If the server's owner confirms that, %s",
		u.host, problem, fingerprint, u.key.Type(), remedy)
}
