//go:build unix

package e2e

import (
	"testing"

	"github.com/chute/chute/internal/testkit/smbtest"
	"github.com/chute/chute/internal/testkit/sshtest"
)

func TestConvertReadsAndWritesOnServers(t *testing.T) {
	t.Parallel()
	p, sshd, samba := emptyProject(t, setup{nats: embedded}), sshtest.Start(t), smbtest.Start(t)
	p.env = []string{"CHUTE_SERVER_PASSWORD=" + smbtest.Password, "TMPDIR=" + p.path("inbox")}
	convert := func(in string, more ...string) *process {
		return p.chute(append([]string{
			"convert", samba.URL(samba.Addr(), p.path("share/"+in)), sshd.URL(sshd.Addr(), p.path("bank/out.csv")),
			"--key-file", sshd.KeyFile, "--host-key", sshd.Fingerprint(),
		}, more...)...)
	}
	p.write("share/in.ndjson", `{"id":"A1"}`)
	p.write("share/bad.ndjson", `{"id":"A2"}`+"\n{")
	p.write("bank/other", "")
	convert("in.ndjson", "--preview").exits(0)
	wantList(t, "the folder", p.list("bank"), []string{"other"})
	convert("in.ndjson").exits(0)
	convert("in.ndjson").exits(0)
	convert("bad.ndjson", "--mode", "replace").exits(34)
	wantText(t, convert("none.ndjson").exits(2).log.String(), "there is no file smb://")
	wantText(t, convert("in.ndjson", "--auto", "duplicate").exits(34).log.String(), "sftp://", "--mode replace")
	p.wantFile("bank/out.csv", "id\nA1\nA1\n")
	convert("in.ndjson", "--mode", "replace").exits(0)
	p.wantFile("bank/out.csv", "id\nA1\n")
	wantList(t, "the folder", p.list("bank"), []string{"other", "out.csv"})
	wantList(t, "the local copies", p.list("inbox"), nil)
}
