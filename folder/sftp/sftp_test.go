package sftp

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"go.uber.org/goleak"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/chute/chute/folder"
	"github.com/chute/chute/folder/foldertest"
	"github.com/chute/chute/internal/testkit/proxytest"
	"github.com/chute/chute/internal/testkit/sshtest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must(t testing.TB, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, url, keys string) folder.Folder {
	t.Helper()
	opened, err := foldertest.Open(t, New, url, keys)
	must(t, err)
	return opened
}

// try returns the error of a first listing.
func try(t *testing.T, url, keys string) error {
	t.Helper()
	_, err := open(t, url, keys).List(t.Context(), ".")
	return err
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got error %v, want one with %q", err, part)
		}
	}
}

func TestConformance(t *testing.T) {
	openSSH, odd := sshtest.Start(t), sshtest.StartOdd(t)
	odd.On(func(call *sshtest.Call) error {
		call.Limit = 10_000
		return nil
	})
	for name, server := range map[string]interface {
		Addr() string
		URL(address, dir string) string
		Keys() string
	}{"OpenSSH": openSSH, "short reads and a rename that overwrites": odd} {
		t.Run(name, func(t *testing.T) {
			foldertest.Run(t, foldertest.Kind{
				Open: func(t *testing.T, dir string) folder.Folder {
					return open(t, server.URL(server.Addr(), dir), server.Keys())
				},
				Names:        []string{"two\nlines", "caf\xe9.csv", `back\slash`, " space "},
				FollowsLinks: true,
			})
		})
	}
}

func TestPathBelowHome(t *testing.T) {
	home := t.TempDir()
	must(t, os.MkdirAll(filepath.Join(home, "out", "sub"), 0o700))
	server := sshtest.Start(t, "ForceCommand internal-sftp -d "+home)
	for path, want := range map[string]string{"": "out", "/~/out": "sub"} {
		entries, err := open(t, server.URL(server.Addr(), path), server.Keys()).List(t.Context(), ".")
		if err != nil || len(entries) != 1 || entries[0].Path != want {
			t.Errorf("%q lists %v, %v", path, entries, err)
		}
	}
}

func TestKeys(t *testing.T) {
	server := sshtest.Start(t)
	url, dir := server.URL(server.Addr(), t.TempDir()), t.TempDir()
	with := func(file, more string) error {
		return try(t, url, fmt.Sprintf("host_key: %q, key_file: %q, %s", server.Fingerprint(), file, more))
	}
	for _, format := range [][]string{{"-t", "ed25519", "-a", "1"}, {"-t", "ecdsa", "-m", "PEM"}, {"-t", "rsa", "-b", "2048", "-a", "1"}} {
		key := filepath.Join(dir, format[1])
		must(t, exec.Command("ssh-keygen", append(format, "-N", "two words", "-f", key)...).Run())
		if err := with(key, "passphrase: two words"); !errors.Is(err, folder.ErrLogin) || !folder.IsOutage(err) {
			t.Errorf("a key that the server lacks: %v", err)
		}
		must(t, os.Rename(key+".pub", server.AuthorizedKeys), with(key, "passphrase: two words"))
		wantError(t, with(key, ""), "is locked; add `passphrase`")
		wantError(t, with(key, "passphrase: wrong"), "can't be unlocked")
	}
	wantError(t, with(server.AuthorizedKeys, ""), "holds no private key")
	wantError(t, with(filepath.Join(dir, "none"), ""), "key_file", "no such file")
}

func TestPasswords(t *testing.T) {
	server := sshtest.StartOdd(t)
	for _, user := range []string{"plain", "asked"} {
		url := "sftp://" + user + "@" + server.Addr() + "/"
		must(t, try(t, url, server.Keys()))
		err := try(t, url, "password: hunter2, host_key: "+server.Fingerprint)
		if !errors.Is(err, folder.ErrLogin) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v", err)
		}
	}
	must(t, try(t, "sftp://plain:open%20sesame@"+server.Addr()+"/", "host_key: "+server.Fingerprint))
}

// With OpenSSH's defaults, the server offers to ask questions and then has none.
func TestWrongPasswordIsARefusedLoginOnOpenSSH(t *testing.T) {
	server := sshtest.Start(t, "PasswordAuthentication yes", "KbdInteractiveAuthentication yes")
	err := try(t, "sftp://no-such-user@"+server.Addr(), "password: hunter2, host_key: "+server.Fingerprint())
	if !errors.Is(err, folder.ErrLogin) {
		t.Errorf("got %v", err)
	}
}

func TestPinnedHostKeys(t *testing.T) {
	server := sshtest.Start(t)
	url, login := server.URL(server.Addr(), t.TempDir()), fmt.Sprintf("key_file: %q, ", server.KeyFile)
	wantError(t, try(t, url, login), "is not known", "chute.yaml: host_key: "+server.Fingerprint())

	other := sshtest.StartOdd(t).Fingerprint
	stranger := open(t, url, login+"host_key: "+other)
	for range 2 {
		_, err := stranger.List(t.Context(), ".")
		if wantError(t, err, "is not the one expected", server.Fingerprint()); !errors.As(err, new(folder.Untrusted)) {
			t.Errorf("%v is not Untrusted", err)
		}
	}
	for _, key := range server.HostKeys {
		must(t, try(t, url, fmt.Sprintf("%s host_key: [%q, %q]", login, other, ssh.FingerprintSHA256(key)+"=")))
	}
}

func TestKnownHosts(t *testing.T) {
	server, file := sshtest.Start(t), filepath.Join(t.TempDir(), "known_hosts")
	opened := open(t, server.URL(server.Addr(), t.TempDir()), fmt.Sprintf("key_file: %q, known_hosts: %q", server.KeyFile, file))
	with := func(line string) error {
		must(t, os.WriteFile(file, []byte(line+"\n"), 0o600))
		_, err := opened.List(t.Context(), ".")
		return err
	}
	wantError(t, with("@revoked "+knownhosts.Line([]string{"*"}, server.HostKeys[0])), "is revoked")
	err := with("")
	wantError(t, err, "is not known", server.Fingerprint(), "add this line to "+file)
	_, line, _ := strings.Cut(err.Error(), file+": ")
	must(t, with(line))

	// Only a key that the server does not show first is known, and by a hashed name.
	opened = open(t, server.URL(server.Addr(), t.TempDir()), fmt.Sprintf("key_file: %q, known_hosts: %q", server.KeyFile, file))
	must(t, with(knownhosts.HashHostname(knownhosts.Normalize(server.Addr()))+" "+string(ssh.MarshalAuthorizedKey(server.HostKeys[1]))))
}

func TestOldCiphers(t *testing.T) {
	for _, setting := range []string{"Ciphers aes128-cbc", "KexAlgorithms diffie-hellman-group1-sha1", "MACs hmac-sha1-96\nCiphers aes128-ctr"} {
		server := sshtest.Start(t, setting)
		url := server.URL(server.Addr(), t.TempDir())
		wantError(t, try(t, url, server.Keys()), "set `old_ciphers: true`", strings.Fields(setting)[1])
		must(t, try(t, url, server.Keys()+", old_ciphers: true"))
	}
}

func TestAccountWithoutSFTP(t *testing.T) {
	server := sshtest.Start(t, "ForceCommand echo Welcome to the bank")
	wantError(t, try(t, server.URL(server.Addr(), "/"), server.Keys()), "did not speak SFTP")
}

func TestSettingsAreChecked(t *testing.T) {
	for _, test := range []struct{ url, keys, want string }{
		{"sftp://127.0.0.1/in", "password: x", "needs a user"},
		{"sftp://u@127.0.0.1/in", "timeout: 1s", "needs `password` or `key_file`"},
		{"sftp://u@127.0.0.1/in", "password: x, ca_file: ca.pem", "has no meaning for sftp://"},
		{"sftp://u@127.0.0.1/in", "password: x, host_key: 'MD5:aa:bb'", "begins with SHA256:"},
		{"sftp://u@127.0.0.1/in", "password: x, passphrase: y", "belongs to `key_file`"},
		{"sftp://u@127.0.0.1/in", "key_file: '-----BEGIN OPENSSH PRIVATE KEY-----'", "not the key itself"},
	} {
		_, err := foldertest.Open(t, New, test.url, test.keys)
		wantError(t, err, test.want)
	}
}

// The library takes the failure to ask for more for the end of the listing.
func TestCutListingIsNeverShort(t *testing.T) {
	const files = 1000
	server, dir := sshtest.StartOdd(t), t.TempDir()
	for i := range files {
		must(t, os.WriteFile(filepath.Join(dir, fmt.Sprint(i)), nil, 0o600))
	}
	proxy := proxytest.New(t, server.Addr())
	for cut := 0; cut < 100_000; cut += 2500 {
		proxy.Replies.CutAfter(cut)
		if entries, err := open(t, server.URL(proxy.Addr(), dir), server.Keys()).List(t.Context(), "."); !folder.IsOutage(err) && len(entries) != files {
			t.Fatalf("cut at %d: %d files, %v", cut, len(entries), err)
		}
	}
}
