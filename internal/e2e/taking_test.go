//go:build unix

package e2e

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestFileStillOpenForWriting(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("only Linux tells of writers")
	}
	p := newProject(t, setup{}, "A")
	d := p.start()
	file, err := os.Create(p.path("inbox/open.csv"))
	check(t, err)
	_, err = file.WriteString(payments("A2"))
	check(t, err)
	p.drop("later.csv", payments("A1"))
	d.await("run done", "later.csv")
	p.wantStates("done")
	_, err = file.WriteString("A,A3,1\n")
	check(t, err)
	check(t, file.Close())
	d.await("run done", "open.csv")
	p.wantIDs("q.A", "A1", "A2", "A3")
}

func TestFilesMovedInWithOldDatesGoOldestFirst(t *testing.T) {
	t.Parallel()
	p := newProject(t, setup{flow: "mapping: dated"}, "A")
	p.write("mappings/dated.yaml", "steps: [map: {id: id, year: year(file.modified)}]")
	dropDated := func(name, id string, year int) {
		p.write("upload", payments(id))
		check(t, os.Chtimes(p.path("upload"), time.Time{}, time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC)))
		p.move("upload", "inbox/"+name)
	}
	dropDated("a.csv", "A3", 2020)
	dropDated("c.csv", "A2", 2010)
	dropDated("b.csv", "A1", 2010)
	d := p.start()
	d.await("run done", "a.csv")
	dropDated("epoch.csv", "A4", 1970)
	d.await("run done", "epoch.csv")
	wantList(t, "q.A", p.bodies("q.A"), []string{
		`{"id":"A1","year":2010}`, `{"id":"A2","year":2010}`, `{"id":"A3","year":2020}`, `{"id":"A4","year":1970}`,
	})
}

func TestNewFileUnderAnOldName(t *testing.T) {
	t.Parallel()
	for _, after := range []string{"remove", "keep"} {
		t.Run(after, func(t *testing.T) {
			t.Parallel()
			p, moment := newProject(t, setup{trigger: "settle: 0s, after: " + after}, "A"), time.Now()
			d := p.start()
			for _, id := range []string{"A1", "A2", "A3"} { // of one size, and one time
				p.write("upload", payments(id))
				check(t, os.Chtimes(p.path("upload"), moment, moment))
				p.move("upload", "inbox/daily.csv")
				d.await("run done")
			}
			d.stop()
			p.once(0)
			p.wantStates("done", "done", "done")
			p.wantIDs("q.A", "A1", "A2", "A3")
		})
	}
}

// The settling time is far shorter than noticing so many files takes, which must not upset their order.
func TestThirtyThousandFilesAtOnce(t *testing.T) {
	t.Parallel()
	p, ids := newProject(t, setup{trigger: "settle: 3ms"}, "A"), series("A", 30_000)
	for _, id := range ids {
		p.write("staged/"+id, payments(id))
	}
	p.start()
	for _, id := range ids {
		p.move("staged/"+id, "inbox/"+id)
	}
	for nth := 3000; nth <= len(ids); nth += 3000 {
		eventually(t, "more files", func() bool {
			return len(p.column("SELECT id FROM chute_runs WHERE seq = ? AND state = 'done'", nth)) > 0
		})
	}
	p.awaitRest()
	p.wantIDs("q.A", ids...)
	p.wantAllDone(len(ids))
}

// Pointing a link elsewhere changes nothing in any folder that is watched.
func TestFolderThatGivesNoEvents(t *testing.T) {
	t.Parallel()
	p := newProject(t, setup{trigger: "settle: 0s, every: 200ms"}, "A")
	p.write("one/1.csv", payments("A1"))
	p.write("two/2.csv", payments("A2"))
	check(t, os.Remove(p.path("inbox")))
	check(t, os.Symlink("one", p.path("inbox")))
	p.start()
	p.awaitRest()
	check(t, os.Symlink("two", p.path("link")))
	p.move("link", "inbox")
	p.awaitRest()
	p.wantIDs("q.A", "A1", "A2")
}

// dropPrivileges has chute run as a user whom permissions bind.
func (p *project) dropPrivileges() {
	const nobody = 65534
	if os.Geteuid() != 0 {
		return
	}
	p.user = &syscall.Credential{Uid: nobody, Gid: nobody}
	check(p, os.Chmod(filepath.Dir(p.dir), 0o755))
	check(p, filepath.WalkDir(p.dir, func(path string, _ fs.DirEntry, _ error) error { return os.Chown(path, nobody, nobody) }))
}

func TestRemovalThatFailsIsRetriedAlone(t *testing.T) {
	t.Parallel()
	p := newProject(t, setup{flow: "duplicates: allow"}, "A")
	p.drop("a.csv", payments("A1"))
	p.dropPrivileges()
	check(t, os.Chmod(p.path("inbox"), 0o555))
	d := p.start()
	d.await("run done")
	d.await("", "permission denied")
	d.kill()
	p.start().await("", "permission denied")
	wantList(t, "the inbox", p.list("inbox"), []string{"a.csv"})
	check(t, os.Chmod(p.path("inbox"), 0o755))
	p.awaitRest()
	p.wantAllDone(1)
	p.wantIDs("q.A", "A1")
}

func TestUnfinishedUploadsArePassedOver(t *testing.T) {
	t.Parallel()
	p := newProject(t, setup{trigger: `marker: "{name}.done"`}, "A")
	for i, name := range []string{".hidden.csv", "a.csv.part", "b.csv.tmp", "whole.csv"} {
		p.drop(name, payments(fmt.Sprint("A", i)))
		p.drop(name+".done", "")
	}
	p.drop("unmarked.csv", payments("A9"))
	p.once(0)
	p.wantIDs("q.A", "A3")
}

func TestArchiveGivesTheOriginalBytes(t *testing.T) {
	t.Parallel()
	p := newProject(t, setup{}, "A")
	files := map[string]string{"good.csv": "\ufeff" + strings.ReplaceAll(payments("A1"), "\n", "\r\n"), "bad.csv": "\x00\xff\xfe", "held.csv": payments("N1")}
	for name, content := range files {
		p.drop(name, content)
	}
	p.once(1)
	wantList(t, "the inbox", p.list("inbox"), nil)
	for name, content := range files {
		run := p.run(name)
		if got := p.must("runs", "file", run.ID); got != content || run.SHA256 != fmt.Sprintf("%x", sha256.Sum256([]byte(content))) {
			t.Errorf("%s came back as %q, with the hash %s", name, got, run.SHA256)
		}
	}
}

func TestDamagedArchiveFailsItsRunAndBlocksNoOther(t *testing.T) {
	t.Parallel()
	for name, damage := range map[string]func(path string, content []byte) error{
		"gone":      func(path string, _ []byte) error { return os.Remove(path) },
		"cut short": func(path string, _ []byte) error { return os.Truncate(path, 100) },
		"changed": func(path string, content []byte) error {
			return os.WriteFile(path, []byte(strings.Replace(string(content), "N1", "N2", 1)), 0o600)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, setup{}, "A")
			p.drop("a.csv", payments("N1"))
			p.once(1)
			packs, _ := filepath.Glob(p.path(".chute/archive/v1/*/*/*/*.tar"))
			content, err := os.ReadFile(packs[0])
			check(t, err)
			check(t, damage(packs[0], content))
			p.route("N", "")
			p.drop("b.csv", payments("A1"))
			p.fails("run", "--once", "--timeout", "5s")
			failed := p.wantStates("failed", "done")[0]
			wantText(t, failed.Error, "restore the archive")
			p.wantIDs("q.N")

			check(t, os.WriteFile(packs[0], content, 0o600))
			p.must("runs", "retry", failed.ID)
			p.wantIDs("q.N", "N1")
		})
	}
}
