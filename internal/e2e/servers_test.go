//go:build unix

package e2e

import (
	"fmt"
	"strings"
	"testing"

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
