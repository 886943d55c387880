package ftp

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/folder"
)

func newTLSConfig(host string, server folder.Server) (*tls.Config, error) {
	config := &tls.Config{ServerName: host, MinVersion: tls.VersionTLS12}
	if server.OldCiphers {
		config.MinVersion = tls.VersionTLS10
		for _, suite := range append(tls.CipherSuites(), tls.InsecureCipherSuites()...) {
			config.CipherSuites = append(config.CipherSuites, suite.ID)
		}
	}
	if server.CAFile == "" {
		return config, nil
	}
	certificates, err := os.ReadFile(server.CAFile)
	if config.RootCAs = x509.NewCertPool(); err == nil && !config.RootCAs.AppendCertsFromPEM(certificates) {
		err = fmt.Errorf("%s holds no certificate in PEM form, which begins with -----BEGIN CERTIFICATE-----", server.CAFile)
	}
	return config, definition.At(err, "ca_file")
}

// session is the TLS session of one control connection. Servers have its data
// connections resume that very session, as proof that they are the same client's.
type session struct{ state *tls.ClientSessionState }

func (s *session) Get(string) (*tls.ClientSessionState, bool) { return s.state, s.state != nil }

// Put keeps the session when a data connection fails, as there is no other to get.
func (s *session) Put(_ string, state *tls.ClientSessionState) {
	if state != nil {
		s.state = state
	}
}

func (c *client) startTLS(config *tls.Config) error {
	c.tls = config.Clone()
	c.tls.ClientSessionCache = &session{}
	secure := tls.Client(c.conn, c.tls)
	c.speakOver(secure)
	err := secure.Handshake()
	if errors.As(err, new(*tls.CertificateVerificationError)) {
		return folder.Untrusted{Err: explainHandshake(err)}
	}
	return explainHandshake(err)
}

func explainHandshake(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.As(err, new(x509.UnknownAuthorityError)):
		return fmt.Errorf("the server's certificate is not from a CA that is trusted; get the CA's certificate from the server's owner, and name it in `ca_file` (%w)", err)
	case errors.As(err, new(x509.HostnameError)):
		return fmt.Errorf("the server's certificate is for another name; use that name in the URL, or ask the server's owner for a new certificate (%w)", err)
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return fmt.Errorf("the server's certificate is not valid; check this machine's clock, or ask the server's owner for a new certificate (%w)", err)
	case errors.As(err, new(tls.RecordHeaderError)):
		return errors.New("the server does not answer in TLS; use ftpes:// for a port that begins in the clear, such as 21")
	}
	return fmt.Errorf("the TLS handshake failed; if the server has only old ciphers or TLS before 1.2, set `old_ciphers: true` (%w)", err)
}
