package ftp_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/folder"
	"github.com/chute/chute/internal/testkit/ftptest"
)

// shortTimeout is for the tests that wait one out. A busy machine must not reach it by chance.
const shortTimeout = definition.Duration(2 * time.Second)

func TestVsftpdsRefusalsNameTheRemedy(t *testing.T) {
	t.Parallel()
	const ownCA = "own"
	explicit, implicit := ftptest.Options{Scheme: "ftpes"}, ftptest.Options{Scheme: "ftps"}
	stranger := ftptest.StartVsftpd(t, explicit).CAFile
	for name, c := range map[string]struct {
		server             ftptest.Options
		scheme, host, want string
		settings           folder.Server
	}{
		"wrong password":         {explicit, "ftpes", "", "`password`", folder.Server{CAFile: ownCA, Password: ftptest.Password + "!"}},
		"TLS required":           {explicit, "ftp", "", "requires TLS; use ftpes://", folder.Server{}},
		"TLS not offered":        {ftptest.Options{}, "ftpes", "", "does not offer TLS", folder.Server{}},
		"implicit, but explicit": {explicit, "ftps", "", "use ftpes://", folder.Server{}},
		"explicit, but implicit": {implicit, "ftpes", "", "use ftps://", folder.Server{Timeout: shortTimeout}},
		"unknown CA":             {explicit, "ftpes", "", "`ca_file`", folder.Server{}},
		"another CA":             {implicit, "ftps", "", "`ca_file`", folder.Server{CAFile: stranger}},
		"another name":           {implicit, "ftps", "localhost", "for another name", folder.Server{CAFile: ownCA}},
		"old TLS":                {ftptest.Options{Scheme: "ftpes", TLS: "TLSv1"}, "ftpes", "", "`old_ciphers: true`", folder.Server{CAFile: ownCA}},
		"data in the clear": {
			ftptest.Options{Scheme: "ftpes", Config: []string{"cmds_denied=PROT", "force_anon_data_ssl=NO"}},
			"ftpes", "", "will not encrypt", folder.Server{CAFile: ownCA},
		},
		"no passive mode": {ftptest.Options{Config: []string{"pasv_enable=NO"}}, "ftp", "", "allow passive mode", folder.Server{}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := ftptest.StartVsftpd(t, c.server)
			if c.settings.CAFile == ownCA {
				c.settings.CAFile = server.CAFile
			}
			if c.host != "" {
				server.Address = strings.Replace(server.Address, "127.0.0.1", c.host, 1)
			}
			_, err := open(t, url(c.scheme, server.Address, ""), c.settings).List(t.Context(), ".")
			if wantError(t, err, c.want); !folder.IsOutage(err) || errors.Is(err, folder.ErrLogin) != (name == "wrong password") {
				t.Errorf("%#v is of the wrong kind", err)
			}
		})
	}
}

func TestSettingsAreChecked(t *testing.T) {
	notPEM := filepath.Join(t.TempDir(), "ca.der")
	must(t, os.WriteFile(notPEM, []byte{0x30}, 0o600))
	for _, c := range []struct {
		scheme, want string
		settings     folder.Server
	}{
		{"ftp", "no meaning for ftp://", folder.Server{CAFile: notPEM}},
		{"ftps", "no meaning for ftps://", folder.Server{HostKey: []string{"SHA256:x"}}},
		{"ftps", "PEM", folder.Server{CAFile: notPEM}},
		{"ftp", "line break", folder.Server{Password: ftptest.Password + "\n"}},
	} {
		_, err := tryOpen(t, url(c.scheme, "127.0.0.1:1", ""), c.settings)
		wantError(t, err, c.want)
	}
}

// answering has one verb always get one reply.
func answering(verb, reply string) ftptest.Hook {
	return on(verb, func(r *ftptest.Request) { r.Reply(reply) })
}

func on(verb string, do func(*ftptest.Request)) ftptest.Hook {
	return func(r *ftptest.Request) bool {
		if r.Verb == verb {
			do(r)
		}
		return r.Verb == verb
	}
}

func listing(content, reply string) ftptest.Hook {
	return on("LIST", func(r *ftptest.Request) { r.Send(content, reply) })
}

func startOdd(t *testing.T, hook ftptest.Hook) (server *ftptest.Odd, f folder.Folder, dir string) {
	server, dir = ftptest.StartOdd(t, ftptest.Unix), t.TempDir()
	server.On(hook)
	write(t, dir, "a", "A")
	return server, open(t, url("ftp", server.Address, dir), folder.Server{}), dir
}

func TestAFailedListingIsNeverAnEmptyOne(t *testing.T) {
	const line = "-rw-r--r-- 1 0 0 1 Jan 02 11:59 a\r\n"
	for want, hook := range map[string]ftptest.Hook{
		"is not the password":        on("PASS", func(r *ftptest.Request) { r.Reply("530 " + r.Argument + " is not the password") }),
		"lower `connections`":        answering("HELLO", "421 There are too many connections from your internet address."),
		"too many connections":       answering("PASS", "530 Sorry, the maximum number of clients (2) for this user are already connected."),
		"use sftp:// for SSH":        answering("HELLO", "SSH-2.0-OpenSSH_9.2"),
		"reply has no end":           answering("HELLO", strings.Repeat("220-More\r\n", 200_000)),
		"closed the connection":      on("CWD", (*ftptest.Request).HangUp),
		"let this user open":         answering("CWD", "550 Permission denied"),
		"let this user list":         listing("", "226 Transfer done (but failed to open directory)."),
		"only part of the folder":    listing(line, "226-Options: -a -l\r\n226 Output truncated to 1 matches"),
		"451 Local error":            listing(line, "451 Local error"),
		"in the middle of a line":    listing(line+line[:len(line)-2], "226 Done"),
		"a path where a name should": listing(strings.Replace(line, " a", " ../a", 1), "226 Done"),
		"TLS session reused":         on("LIST", func(r *ftptest.Request) { r.Send("", "522 Session reuse required"); r.HangUp() }),
		"range of passive ports":     answering("EPSV", "229 Passive (|||0|)"),
	} {
		t.Run(want, func(t *testing.T) {
			_, f, _ := startOdd(t, hook)
			_, err := f.List(t.Context(), ".")
			if wantError(t, err, want); errors.Is(err, fs.ErrNotExist) {
				t.Errorf("%v passes for a missing folder", err)
			}
		})
	}
}

func TestQuirksThatDoNoHarm(t *testing.T) {
	for name, hook := range map[string]ftptest.Hook{
		"-a is taken for a name": func(r *ftptest.Request) bool {
			return r.Argument == "-a" && listing("", "226 Done")(r)
		},
		// No client could dial the address that is named.
		"PASV names another host": func(r *ftptest.Request) bool {
			return answering("EPSV", "500 What?")(r) || on("PASV", func(r *ftptest.Request) {
				port := r.Listen()
				r.Reply(fmt.Sprintf("227 Entering Passive Mode (999,0,0,2,%d,%d).", port>>8, port&255))
			})(r)
		},
		"a transfer ends with 250": on("RETR", func(r *ftptest.Request) { r.Send("A", "250 Done") }),
		"an idle login is ended":   on("RETR", func(r *ftptest.Request) { r.Send("A", "226 Done\r\n421 Timeout"); r.HangUp() }),
	} {
		t.Run(name, func(t *testing.T) {
			_, f, _ := startOdd(t, hook)
			for range 2 {
				entry, err := f.Stat(t.Context(), "a")
				must(t, err)
				if got, err := read(t, f, entry); got != "A" || err != nil {
					t.Fatalf("read %q, %v", got, err)
				}
			}
		})
	}
}

func TestAMissingFolderIsNamed(t *testing.T) {
	server := ftptest.StartVsftpd(t, ftptest.Options{Config: []string{"anon_mkdir_write_enable=NO"}})
	f := open(t, url("ftp", server.Address, "/~/no/such"), folder.Server{})
	_, err := f.List(t.Context(), ".")
	wantError(t, err, "no/such", "no such folder")
	wantError(t, f.Make(t.Context()), "no such folder", "will not make it")
}

func TestVsftpdsClosedFolderIsNotAnEmptyOne(t *testing.T) {
	server := ftptest.StartVsftpd(t, ftptest.Options{Config: []string{"anon_world_readable_only=YES"}})
	must(t, os.Mkdir(filepath.Join(server.Home, "closed"), 0o700))
	if _, err := open(t, url("ftp", server.Address, ""), folder.Server{}).List(t.Context(), "closed"); !errors.Is(err, fs.ErrPermission) {
		t.Fatal(err)
	}
}

func TestANameIsNeverACommand(t *testing.T) {
	server, f, dir := startOdd(t, nil)
	for _, name := range []string{"x\r\nDELE a", "x\nDELE a", "x\rDELE a", "x\x00"} {
		_, listErr := f.List(t.Context(), name)
		_, readErr := read(t, f, folder.Entry{Path: name})
		for _, err := range []error{
			listErr, readErr, f.Remove(t.Context(), name), f.Rename(t.Context(), name, "b"), f.Rename(t.Context(), "a", name),
			f.Move(t.Context(), "a", dir+"/"+name, "b"), f.Write(t.Context(), name, strings.NewReader("")),
		} {
			wantError(t, err, "line break")
		}
	}
	if sent := strings.Join(server.Commands(), "\n"); strings.Contains(sent, "DELE a") {
		t.Fatal(sent)
	}
	wantFiles(t, dir, "a=A")
}

func TestAFileIsNotHiddenForGood(t *testing.T) {
	server, f, dir := startOdd(t, nil)
	server.On(on("LIST", func(r *ftptest.Request) {
		lines, _ := server.Listing(filepath.Join(dir, "a"))
		r.Send(lines, "226 Done")
	}))
	wantError(t, f.Rename(t.Context(), "a", ".a"), "begin with a dot")
	wantFiles(t, dir, "a=A")
}

func TestAFailedUploadLeavesNothing(t *testing.T) {
	storing := func(content, reply string) ftptest.Hook {
		return on("STOR", func(r *ftptest.Request) {
			r.Transfer(func(data net.Conn) { _, _ = io.Copy(io.Discard, data) })
			_ = os.WriteFile(r.Path(), []byte(content), 0o600)
			r.Reply(reply)
		})
	}
	for want, hook := range map[string]ftptest.Hook{
		"552 Quota exceeded":   storing("whole", "552 Quota exceeded"),
		"stored 3 of 5 bytes":  storing("who", "226 Done"),
		"let this user write":  answering("STOR", "553 Could not create file."),
		"let this user rename": answering("RNTO", "550 Rename failed."),
	} {
		_, f, dir := startOdd(t, hook)
		wantError(t, f.Write(t.Context(), "b", strings.NewReader("whole")), want)
		wantFiles(t, dir, "a=A")
	}
}

func TestARenameWhoseAnswerIsLostCounts(t *testing.T) {
	_, f, dir := startOdd(t, on("RNTO", func(r *ftptest.Request) {
		uploads, _ := filepath.Glob(filepath.Join(filepath.Dir(r.Path()), ".chute-*"))
		_ = os.Rename(uploads[0], r.Path())
		r.HangUp()
	}))
	must(t, f.Write(t.Context(), "b", strings.NewReader("B")))
	wantFiles(t, dir, "a=A", "b=B")
}

func TestADownloadEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	_, f, _ := startOdd(t, on("RETR", func(r *ftptest.Request) { r.Transfer(func(net.Conn) { cancel(); r.Freeze() }) }))
	content, err := f.Open(ctx, folder.Entry{Path: "a", Size: 1})
	must(t, err)
	defer content.Close()
	if _, err := io.ReadAll(content); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
}
