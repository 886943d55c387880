package folder

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/chute/chute/definition"
)

const (
	defaultTimeout     = definition.Duration(30 * time.Second)
	defaultConnections = 4
	mask               = "*****"
)

// Secret is text that prints and marshals as a mask. string(secret) gives it away.
type Secret string

// Format implements fmt.Formatter.
func (Secret) Format(to fmt.State, _ rune) { _, _ = io.WriteString(to, mask) }

// MarshalText implements encoding.TextMarshaler.
func (Secret) MarshalText() ([]byte, error) { return []byte(mask), nil }

// Server is how to talk to a server: the keys that stand beside its URL in
// chute.yaml. Call Resolve before anything else.
type Server struct {
	Password    Secret              `yaml:"password"`
	KeyFile     string              `yaml:"key_file"`
	Passphrase  Secret              `yaml:"passphrase"` // of KeyFile
	HostKey     []string            `yaml:"host_key"`   // SHA256 fingerprints
	KnownHosts  string              `yaml:"known_hosts"`
	CAFile      string              `yaml:"ca_file"`
	OldCiphers  bool                `yaml:"old_ciphers"`
	Timeout     definition.Duration `yaml:"timeout"`     // for logging in, and for any silence
	Connections int                 `yaml:"connections"` // to the server, by all who share Pools
}

// Resolve fills in the defaults and the URL's password, and makes file paths
// absolute. It reads no file.
func (s *Server) Resolve(projectDir string, at URL) error {
	if s.Password != "" && at.Password != "" && s.Password != at.Password {
		return definition.At(errors.New("is also in the URL; remove it there"), "password")
	}
	if s.Connections < 0 {
		return definition.At(errors.New("must be at least 1"), "connections")
	}
	s.Password = cmp.Or(s.Password, at.Password)
	s.Timeout, s.Connections = cmp.Or(s.Timeout, defaultTimeout), cmp.Or(s.Connections, defaultConnections)
	var errs []error
	locate := func(key string, file *string) {
		if *file != "" {
			var err error
			*file, err = LocalPath(projectDir, *file)
			errs = append(errs, definition.At(err, key))
		}
	}
	locate("key_file", &s.KeyFile)
	locate("known_hosts", &s.KnownHosts)
	locate("ca_file", &s.CAFile)
	return errors.Join(errs...)
}

// Only refuses each key that is given but not among keys, since a setting that
// is passed over gives false comfort. kind is such as "sftp://".
func (s Server) Only(kind string, keys ...string) error {
	var errs []error
	check := func(key string, given bool) {
		if given && !slices.Contains(keys, key) {
			errs = append(errs, definition.At(fmt.Errorf("has no meaning for %s folders; remove it", kind), key))
		}
	}
	check("password", s.Password != "")
	check("key_file", s.KeyFile != "")
	check("passphrase", s.Passphrase != "")
	check("host_key", s.HostKey != nil)
	check("known_hosts", s.KnownHosts != "")
	check("ca_file", s.CAFile != "")
	check("old_ciphers", s.OldCiphers)
	check("timeout", s.Timeout != 0)
	check("connections", s.Connections != 0)
	return errors.Join(errs...)
}

// login is equal for folders that may use each other's connections.
func (s Server) login(at URL) string {
	return fmt.Sprintf("%q %t %d", append([]string{
		at.Scheme, at.User, string(s.Password), s.KeyFile, string(s.Passphrase), s.KnownHosts, s.CAFile,
	}, s.HostKey...), s.OldCiphers, s.Timeout)
}
