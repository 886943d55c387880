// Package ftptest starts FTP servers on loopback: the real vsftpd, and a small
// one that misbehaves on request. Both serve this machine's own paths.
package ftptest

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chute/chute/internal/testkit/inetd"
)

// The account of every server. Only vsftpd's anonymous user can log in without root.
const (
	User     = "ftp"
	Password = "s3cret pa%ss"
)

// Options say how a vsftpd differs from a plain one.
type Options struct {
	Scheme string   // ftp, ftpes or ftps; the last two require TLS, and its session on data connections
	TLS    string   // the only version: TLSv1, TLSv1.2 or TLSv1.3
	Config []string // more lines of vsftpd.conf
	Zone   string   // the zone of its listings, as in TZ
}

// Vsftpd is a running server. It ends with the test that started it.
type Vsftpd struct {
	Address string
	CAFile  string // of the private CA that signed its certificate for 127.0.0.1
	Home    string // the folder that a login begins in
}

// StartVsftpd starts a server, or skips the test if vsftpd is not installed.
func StartVsftpd(t testing.TB, options Options) *Vsftpd {
	t.Helper()
	program, err := inetd.Find("vsftpd")
	if err != nil {
		t.Skip("vsftpd is not installed")
	}
	ca := newAuthority(t)
	s := &Vsftpd{CAFile: ca.caFile, Home: t.TempDir()}
	config := []string{
		"listen=NO", "run_as_launching_user=YES", "seccomp_sandbox=NO", "isolate=NO", "isolate_network=NO",
		"anonymous_enable=YES", "anon_root=" + s.Home, "anon_world_readable_only=NO", "delay_failed_login=0",
		"secure_email_list_enable=YES", "email_password_file=" + writeFile(t, "passwords", Password+"\n"),
		"write_enable=YES", "anon_upload_enable=YES", "anon_mkdir_write_enable=YES", "anon_other_write_enable=YES",
		"use_localtime=YES",
	}
	if options.Scheme == "ftpes" || options.Scheme == "ftps" {
		config = append(config,
			"ssl_enable=YES", "rsa_cert_file="+ca.certFile, "rsa_private_key_file="+ca.keyFile, "ssl_ciphers=HIGH:@SECLEVEL=0",
			"allow_anon_ssl=YES", "force_anon_logins_ssl=YES", "force_anon_data_ssl=YES", "require_ssl_reuse=YES", "strict_ssl_read_eof=YES")
	}
	if options.Scheme == "ftps" {
		config = append(config, "implicit_ssl=YES")
	}
	// vsftpd 3.0.3 has no setting for one version of TLS, but OpenSSL has.
	openssl := fmt.Sprintf("openssl_conf=a\n[a]\nssl_conf=b\n[b]\nsystem_default=c\n[c]\nMinProtocol=%s\nMaxProtocol=%[1]s\n", cmp.Or(options.TLS, "TLSv1.3"))

	server, err := inetd.Run(nil, "env", "OPENSSL_CONF="+writeFile(t, "openssl.cnf", openssl), "TZ="+cmp.Or(options.Zone, "UTC"),
		program, writeFile(t, "vsftpd.conf", strings.Join(append(config, options.Config...), "\n")+"\n"))
	must(t, err)
	t.Cleanup(server.Close)
	s.Address = server.Addr()
	return s
}

func writeFile(t testing.TB, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
