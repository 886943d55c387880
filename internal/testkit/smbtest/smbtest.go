// Package smbtest runs the real Samba on loopback.
package smbtest

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/user"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chute/chute/internal/testkit/inetd"
)

// Password is that of the server's one user.
const Password = "password"

// passwordHash is the MD4 of Password in UTF-16.
const passwordHash = "8846F7EAEE8FB117AD06BDD830B7586C"

// Samba shares the machine's own files, as "files", with the user who runs it.
type Samba struct {
	*inetd.Server
	User string
}

// Start runs a server until the test ends. Each setting is a line of smb.conf's global section.
func Start(t testing.TB, settings ...string) *Samba {
	t.Helper()
	smbd, err := inetd.Find("smbd")
	if err != nil {
		t.Skip("smbd is not installed")
	}
	me, userErr := user.Current()
	dir, err := os.MkdirTemp("", "smbd") //nolint:usetesting // the path of a socket must be short
	if err = errors.Join(err, userErr); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(dir) })
	config := filepath.Join(dir, "smb.conf")
	err = errors.Join(os.WriteFile(config, fmt.Appendf(nil, `[global]
private dir = %[1]s
lock directory = %[1]s
state directory = %[1]s
cache directory = %[1]s
pid directory = %[1]s
ncalrpc dir = %[1]s/rpc
log file = %[1]s/log
passdb backend = smbpasswd:%[1]s/passwords
interfaces = 127.0.0.1
bind interfaces only = yes
disable netbios = yes
load printers = no
disable spoolss = yes
# Each smbd would start a helper for this, and refuse a share for lack of memory until that has run.
change notify = no
%[2]s
[files]
path = /
read only = no
`, dir, strings.Join(settings, "\n")), 0o600),
		os.WriteFile(filepath.Join(dir, "passwords"), fmt.Appendf(nil, "%s:%s:%s:%s:[UX         ]:LCT-60000000:\n",
			me.Username, me.Uid, strings.Repeat("X", len(passwordHash)), passwordHash), 0o600))
	if err != nil {
		t.Fatal(err)
	}
	server, err := inetd.Run(nil, smbd, "--configfile", config, "--log-basename", dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	return &Samba{server, me.Username}
}

// Path is a directory's name in a URL.
func Path(dir string) string { return "/files" + dir }

// URL names a directory, by way of address, which is the server's or a proxy's.
func (s *Samba) URL(address, dir string) string {
	return (&url.URL{Scheme: "smb", User: url.User(s.User), Host: address, Path: Path(dir)}).String()
}

// Keys is the keys that go beside the URL in YAML.
func (s *Samba) Keys() string { return "password: " + Password }
