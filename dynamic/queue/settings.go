package queue

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/nats-io/jwt/v2"

	"github.com/chute/chute/definition"
)

// ListenOff as Settings.Listen keeps the embedded server inside the process.
const ListenOff = "off"

// Settings is the nats block of chute.yaml. Without a URL the server is the
// embedded one, and the credentials and certificate are those that it asks for and shows.
type Settings struct {
	URL      string          `yaml:"url"` // one, or several with commas between
	Listen   string          `yaml:"listen"`
	Stream   string          `yaml:"stream"`
	MaxBytes definition.Size `yaml:"max_bytes"` // of the stream that chute creates; 0 is no limit
	Replicas int             `yaml:"replicas"`  // the least that chute's stream has; 0 leaves that to its owner
	Creds    string          `yaml:"creds"`
	Token    string          `yaml:"token"`
	User     string          `yaml:"user"`
	Password string          `yaml:"password"`
	TLS      TLS             `yaml:"tls"`

	// OwnerIsFree is set with a token that chute made, which the daemon's own user need not give.
	OwnerIsFree bool `yaml:"-"`
}

// TLS is on if it names a file, or is written as `tls: true`.
type TLS struct {
	Required bool
	CAFile   string `yaml:"ca_file"`
	CertFile string `yaml:"cert_file"`
	KeyFile  string `yaml:"key_file"`
}

// SetShort reads `tls: true` or `tls: false`.
func (t *TLS) SetShort(text string) (err error) {
	if t.Required, err = strconv.ParseBool(text); err != nil {
		return fmt.Errorf("%q must be true, false, or the keys ca_file, cert_file and key_file", text)
	}
	return nil
}

// Config loads the files. It is nil if TLS is off.
func (t TLS) Config() (*tls.Config, error) {
	if t == (TLS{}) {
		return nil, nil
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if t.CAFile != "" {
		pem, err := os.ReadFile(t.CAFile)
		if config.RootCAs = x509.NewCertPool(); err == nil && !config.RootCAs.AppendCertsFromPEM(pem) {
			err = fmt.Errorf("%s holds no certificate; it must be in PEM form", t.CAFile)
		}
		if err != nil {
			return nil, definition.At(err, "ca_file")
		}
	}
	if (t.CertFile == "") != (t.KeyFile == "") {
		return nil, errors.New("cert_file and key_file go together; give both")
	}
	if t.CertFile != "" {
		pair, err := tls.LoadX509KeyPair(t.CertFile, t.KeyFile)
		if err != nil {
			return nil, definition.At(fmt.Errorf("can't be loaded with key_file: %w", err), "cert_file")
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

// Resolve fills in the defaults, makes file paths absolute, and checks
// everything that can be checked without a server.
func (s *Settings) Resolve(projectDir string) error {
	s.Stream = cmp.Or(s.Stream, "CHUTE")
	s.Listen = cmp.Or(s.Listen, "127.0.0.1:4222")
	projectDir, err := filepath.Abs(projectDir)
	if err != nil {
		return err
	}
	for _, path := range []*string{&s.Creds, &s.TLS.CAFile, &s.TLS.CertFile, &s.TLS.KeyFile} {
		if *path != "" && !filepath.IsAbs(*path) {
			*path = filepath.Join(projectDir, *path)
		}
	}
	_, tlsErr := s.TLS.Config()
	errs := []error{
		definition.At(checkStreamName(s.Stream), "stream"), definition.At(s.checkReplicas(), "replicas"),
		s.checkCredentials(), definition.At(tlsErr, "tls"),
	}
	if s.URL != "" {
		_, err := parseURLs(s.URL)
		return errors.Join(append(errs, definition.At(err, "url"))...)
	}
	if s.TLS != (TLS{}) && s.TLS.CertFile == "" && s.TLS.KeyFile == "" {
		errs = append(errs, definition.At(errors.New("the embedded server needs cert_file and key_file; add them, or set url"), "tls"))
	}
	if s.Listen != ListenOff {
		_, _, err := s.ListenAddress()
		errs = append(errs, definition.At(err, "listen"))
	}
	return errors.Join(errs...)
}

// ListenAddress splits Listen. It refuses an address that other machines could
// use without credentials.
func (s Settings) ListenAddress() (host string, port int, err error) {
	host, portText, splitErr := net.SplitHostPort(s.Listen)
	number, portErr := strconv.ParseUint(portText, 10, 16)
	if splitErr != nil || portErr != nil {
		return "", 0, errors.New("must be a host and port like 127.0.0.1:4222, or off; another server's address goes in url")
	}
	if host != "localhost" && !net.ParseIP(host).IsLoopback() && s.Creds+s.Token+s.Password == "" {
		return "", 0, fmt.Errorf("%s would let other machines read and write every queue; "+
			"set token, user and password, or creds, or listen on 127.0.0.1", s.Listen)
	}
	return host, int(number), nil
}

func checkStreamName(name string) error {
	unfit := func(r rune) bool { return strings.ContainsRune(` .*>/\`, r) || !unicode.IsPrint(r) }
	if len(name) > 255 || strings.ContainsFunc(name, unfit) {
		return fmt.Errorf("%q can't name a stream; use up to 255 letters, digits, - and _", name)
	}
	return nil
}

func (s Settings) checkCredentials() error {
	given := slices.DeleteFunc([]string{s.Creds, s.Token, s.User}, func(text string) bool { return text == "" })
	switch {
	case len(given) > 1:
		return errors.New("creds, token and user are three ways to sign in; keep one")
	case s.User != "" && s.Password == "":
		return definition.At(errors.New("needs a password"), "user")
	case s.User == "" && s.Password != "":
		return definition.At(errors.New("needs a user"), "password")
	case s.Creds == "":
		return nil
	}
	// The path is not shown, in case the file's content was put in its place.
	content, err := os.ReadFile(s.Creds)
	if err != nil {
		return definition.At(fmt.Errorf("must be the path of a .creds file: %w", errors.Unwrap(err)), "creds")
	}
	if _, err := jwt.ParseDecoratedUserNKey(content); err != nil {
		return definition.At(errors.New("the file holds no user's key; make one with `nsc generate creds`"), "creds")
	}
	return nil
}

// parseURLs never repeats its input in an error, since a URL may hold a password.
func parseURLs(list string) ([]*url.URL, error) {
	var urls []*url.URL
	for text := range strings.SplitSeq(list, ",") {
		if text = strings.TrimSpace(text); !strings.Contains(text, "://") {
			text = "nats://" + text
		}
		u, err := url.Parse(text)
		if err != nil || u.Hostname() == "" || !slices.Contains([]string{"nats", "tls", "ws", "wss"}, u.Scheme) ||
			strings.Trim(u.Path, "/")+u.RawQuery+u.Fragment != "" {
			return nil, errors.New("must look like nats://host:4222 or tls://host:4222, with commas between several; " +
				"a password with symbols in it goes in the key password")
		}
		urls = append(urls, u)
	}
	return urls, nil
}

// String names the server, without any secret.
func (s Settings) String() string {
	if s.URL == "" {
		return "the embedded NATS server"
	}
	urls, _ := parseURLs(s.URL)
	hosts := make([]string, len(urls))
	for i, u := range urls {
		hosts[i] = u.Host
	}
	return "NATS at " + strings.Join(hosts, ", ")
}
