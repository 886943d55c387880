//go:build unix

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chute/chute/internal/testkit/ftptest"
)

func TestFilesComeOnceFromAnFTPServer(t *testing.T) {
	t.Parallel()
	server := ftptest.StartVsftpd(t, ftptest.Options{Scheme: "ftpes"})
	p := newProject(t, setup{}, "A")
	check(t, os.Symlink(p.path("inbox"), filepath.Join(server.Home, "out")))
	p.write("chute.yaml", fmt.Sprintf(`flows:
  pay:
    trigger: {from: "ftpes://%s@%s/~/out", password: "${FTP_PASSWORD}", ca_file: %q, settle: 0s, after: move, move_to: ../done}
    lookup: {key: partner}
    schema: payment
    queue: q.{partner}
`, ftptest.User, server.Address, server.CAFile))
	p.drop("1 first.csv", payments("A1", "A2"))
	p.drop("2 caf\xe9.csv", payments("A3"))

	p.env = []string{"FTP_PASSWORD=not " + ftptest.Password}
	said := p.fails("check")
	if wantText(t, said, "refused the login", "`password`"); strings.Contains(said, ftptest.Password) {
		t.Errorf("the password is in: %s", said)
	}

	p.env = []string{"FTP_PASSWORD=" + ftptest.Password}
	wantText(t, p.must("check"), "2 files")
	p.once(0)
	p.once(0)
	p.wantAllDone(2)
	p.wantIDs("q.A", "A1", "A2", "A3")
	moved, err := filepath.Glob(filepath.Join(server.Home, "done", "*.csv"))
	if check(t, err); len(moved) != 2 {
		t.Errorf("moved %q", moved)
	}
}
