package sftp

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/chute/chute/folder"
	"github.com/chute/chute/folder/remote"
)

// login makes one folder's connections.
type login struct {
	at     folder.URL
	server folder.Server
	// A server has several keys and shows one, and a fingerprint does not tell its
	// key's type. So the types of the keys that were refused are not asked for again.
	refused []*untrustedKey
	// gavePassword is of the last handshake.
	gavePassword bool
}

func (l *login) connect(_ context.Context, conn *folder.Conn) (remote.Client, error) {
	l.gavePassword = false
	config, err := l.config()
	if err != nil {
		return nil, err
	}
	trusted, check := false, config.HostKeyCallback
	config.HostKeyCallback = func(host string, address net.Addr, key ssh.PublicKey) error {
		err := check(host, address, key)
		trusted = err == nil
		return err
	}
	secure, channels, requests, err := ssh.NewClientConn(conn, l.at.Address(), config)
	if err != nil {
		return nil, l.explain(err, trusted)
	}
	return startClient(ssh.NewClient(secure, channels, requests), conn)
}

func (l *login) config() (config *ssh.ClientConfig, err error) {
	known := ssh.SupportedAlgorithms()
	if old := ssh.InsecureAlgorithms(); l.server.OldCiphers {
		known.Ciphers, known.MACs = append(known.Ciphers, old.Ciphers...), append(known.MACs, old.MACs...)
		known.KeyExchanges = append(known.KeyExchanges, old.KeyExchanges...)
	}
	config = &ssh.ClientConfig{
		Config: ssh.Config{Ciphers: known.Ciphers, MACs: known.MACs, KeyExchanges: known.KeyExchanges},
		User:   l.at.User, HostKeyAlgorithms: l.hostKeyAlgorithms(),
	}
	if l.server.KeyFile != "" {
		key, err := readKey(l.server.KeyFile, l.server.Passphrase)
		if err != nil {
			return nil, fmt.Errorf("key_file %s %w", l.server.KeyFile, err)
		}
		config.Auth = append(config.Auth, ssh.PublicKeys(key))
	}
	if password := string(l.server.Password); password != "" {
		give := func() (string, error) {
			l.gavePassword = true
			return password, nil
		}
		// Many servers ask for the password only as a question.
		answer := func(_, _ string, questions []string, _ []bool) ([]string, error) {
			l.gavePassword = true
			return slices.Repeat([]string{password}, len(questions)), nil
		}
		config.Auth = append(config.Auth, ssh.PasswordCallback(give), ssh.KeyboardInteractive(answer))
	}
	config.HostKeyCallback, err = l.hostKeyCheck()
	return config, err
}

func readKey(file string, passphrase folder.Secret) (ssh.Signer, error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, fmt.Errorf("can't be read: %w", errors.Unwrap(err))
	}
	key, err := ssh.ParsePrivateKey(text)
	_, locked := errors.AsType[*ssh.PassphraseMissingError](err)
	switch {
	case locked && passphrase == "":
		return nil, errors.New("is locked; add `passphrase`")
	case locked:
		if key, err = ssh.ParsePrivateKeyWithPassphrase(text, []byte(passphrase)); err != nil {
			return nil, fmt.Errorf("can't be unlocked with this `passphrase`: %w", err)
		}
	case strings.HasPrefix(string(text), "PuTTY"):
		return nil, errors.New("is in PuTTY's format; convert it with: puttygen KEY.ppk -O private-openssh -o KEY")
	case err != nil:
		return nil, fmt.Errorf("holds no private key that chute can read (%w); it is the one without .pub, in OpenSSH's or PEM format", err)
	}
	return key, nil
}

// explain says why a handshake failed, or has it tried for another host key.
func (l *login) explain(err error, trusted bool) error {
	unmet, isUnmet := errors.AsType[*ssh.AlgorithmNegotiationError](err)
	if key, ok := errors.AsType[*untrustedKey](err); ok {
		l.refused = append(l.refused, key)
		if (l.server.HostKey != nil || l.server.KnownHosts != "") && len(l.hostKeyAlgorithms()) > 0 {
			return folder.ErrDialAgain
		}
	}
	refused := l.refused
	if !trusted {
		l.refused = nil
	}
	switch {
	// A refused password takes many forms, down to hanging up, and trying it every second would lock the account.
	case trusted && (l.gavePassword || strings.Contains(err.Error(), "unable to authenticate") || strings.Contains(err.Error(), "ssh: disconnect")):
		return fmt.Errorf("%w of %s; check the user and %s", folder.ErrLogin, l.at.User, l.credentials())
	case !trusted && len(refused) > 0 && (isUnmet || errors.As(err, new(*untrustedKey))):
		return folder.Untrusted{Err: refused[0]}
	case isUnmet && !l.server.OldCiphers:
		return fmt.Errorf("the server offers no %s that is safe today, only %s; ask for it to be updated, or set `old_ciphers: true`",
			unmet.What, strings.Join(unmet.RequestedAlgorithms, ", "))
	case isUnmet:
		return fmt.Errorf("the server offers no %s that chute has, only %s", unmet.What, strings.Join(unmet.RequestedAlgorithms, ", "))
	default:
		return fmt.Errorf("no SSH session could be set up with %s; check that this is its SFTP port, and that it lets this machine in: %w", l.at.Address(), err)
	}
}

func (l *login) credentials() string {
	if l.server.KeyFile == "" {
		return "`password`"
	}
	return "that the server has the public half of `key_file`, and whether it wants a `password` too"
}
