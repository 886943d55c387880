//go:build unix

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chute/chute/internal/testkit/ftptest"
	"github.com/chute/chute/internal/testkit/proxytest"
	"github.com/chute/chute/internal/testkit/smbtest"
	"github.com/chute/chute/internal/testkit/sshtest"
)

func (p *project) takeFrom(triggers ...string) {
	p.write("chute.yaml", fmt.Sprintf(`{flows: {pay: {trigger: [{%s}], lookup: {key: partner}, schema: payment, queue: "q.{partner}"}}}`,
		strings.Join(triggers, "}, {")))
}

func TestFilesComeFromSFTPAndSMB(t *testing.T) {
	t.Parallel()
	p, sshd, samba := newProject(t, setup{}, "A", "B"), sshtest.Start(t), smbtest.Start(t)
	line := proxytest.New(t, sshd.Addr())
	sftp := fmt.Sprintf("from: %q, settle: 0s, every: 200ms, key_file: %q", sshd.URL(line.Addr(), p.path("bank")), sshd.KeyFile)
	smb := fmt.Sprintf("from: %q, settle: 0s, every: 200ms, after: remove", samba.URL(samba.Addr(), p.path("inbox")))
	p.write("bank/a1.csv", payments("A1", "A2"))
	p.drop("b1.csv", payments("B1"))

	p.takeFrom(sftp, smb+", password: hunter2")
	said := p.fails("check")
	if wantText(t, said, "is not known", "host_key: "+sshd.Fingerprint(), "refused the login"); strings.Contains(said, "hunter2") {
		t.Errorf("a password was shown: %s", said)
	}
	p.takeFrom(sftp+", host_key: "+sshd.Fingerprint(), smb+", "+samba.Keys())
	wantText(t, p.must("check"), "1 file waiting in sftp://", "1 file waiting in smb://")
	p.once(0)
	p.wantAllDone(2)

	// One server's outage holds up no other, and a kept file is not taken again after a restart.
	line.SetDown(true)
	d := p.start()
	d.await("the folder can't be read", "sftp://")
	p.write("upload", payments("A3"))
	p.move("upload", "bank/a2.csv")
	p.drop("b2.csv", payments("B2"))
	p.awaitRest()
	p.wantIDs("q.B", "B1", "B2")
	line.SetDown(false)
	eventually(t, "the fourth run", func() bool { return len(p.runs()) >= 4 && p.atRest() })
	d.stop()
	p.wantAllDone(4)
	p.wantIDs("q.A", "A1", "A2", "A3")
	wantList(t, "kept files", p.list("bank"), []string{"a1.csv", "a2.csv"})
}

func TestZipInsidePGPOnServersAndAForgeryStaysUntouched(t *testing.T) {
	t.Parallel()
	sshd, samba := sshtest.Start(t), smbtest.Start(t)
	vsftpd := ftptest.StartVsftpd(t, ftptest.Options{})
	for kind, login := range map[string]func(dir string) string{
		"sftp": func(dir string) string { return fmt.Sprintf("from: %q, %s", sshd.URL(sshd.Addr(), dir), sshd.Keys()) },
		"smb": func(dir string) string {
			return fmt.Sprintf("from: %q, %s", samba.URL(samba.Addr(), dir), samba.Keys())
		},
		"ftp": func(dir string) string {
			link := filepath.Join(vsftpd.Home, "out")
			check(t, os.Symlink(dir, link))
			return fmt.Sprintf(`from: "ftp://%s@%s/~/out", password: %q`, ftptest.User, vsftpd.Address, ftptest.Password)
		},
	} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, setup{}, "A")
			acme := p.newSender()
			p.takeFrom(login(p.path("inbox")) + ", after: remove, " + decrypting)
			forged := acme.forge(payments("A1"))
			p.drop("1.csv.pgp", forged)
			p.drop("2.zip.pgp", acme.seal(zipOf("a.csv", payments("A2"), "b.csv", payments("A3"))))
			before, err := os.Stat(p.path("inbox/1.csv.pgp"))
			check(t, err)
			p.once(1)
			p.once(0)

			wantText(t, p.wantStates("failed", "done", "done")[0].Error, "its signature is bad")
			p.wantIDs("q.A", "A2", "A3")
			wantList(t, "the server's folder", p.list("inbox"), []string{"1.csv.pgp"})
			after, err := os.Stat(p.path("inbox/1.csv.pgp"))
			if check(t, err); !os.SameFile(before, after) || !after.ModTime().Equal(before.ModTime()) || after.Size() != int64(len(forged)) {
				t.Error("the forged file was touched")
			}

			// An FTP listing shows a file of the same size as new only once its minute is over.
			genuine := series("A1", 40)
			p.drop("1.csv.pgp", acme.seal(payments(genuine...)))
			p.once(0)
			p.wantIDs("q.A", append([]string{"A2", "A3"}, genuine...)...)
			wantList(t, "the server's folder", p.list("inbox"), nil)
		})
	}
}
