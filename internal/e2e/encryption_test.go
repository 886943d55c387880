//go:build linux

package e2e

import (
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
)

const withKey = "archive: {key_file: archive.key}"

// search looks at every file of the data and temporary folders, and at those that the daemon has open without a name.
type search struct {
	*project
	text        []byte
	seen, found map[string]bool // by place
}

var places = regexp.MustCompile(`scratch-|chute-sort-|spool-|archive/(v1|kept|reports)/`)

func (s *search) look() {
	open, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", s.running.command.Process.Pid))
	for _, handle := range open {
		if name, _ := os.Readlink(handle); strings.HasSuffix(name, " (deleted)") {
			s.lookAt(handle, name)
		}
	}
	for _, dir := range []string{".chute", "tmp"} {
		_ = filepath.WalkDir(s.path(dir), func(name string, _ fs.DirEntry, _ error) error { // files come and go
			s.lookAt(name, name)
			return nil
		})
	}
}

func (s *search) lookAt(path, name string) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return
	}
	content, _ := os.ReadFile(path)
	if again, err := os.Readlink(path); path != name && (err != nil || again != name) {
		return // the handle has gone to another file
	}
	place := places.FindString(name)
	if place != "" && len(content) > 100 {
		s.seen[place] = true
	} else {
		place = name
	}
	if bytes.Contains(content, s.text) {
		s.found[place] = true
	}
}

// The same search without a key shows that it would find the text.
func TestNoPlainDataReachesTheDisk(t *testing.T) {
	t.Parallel()
	const secret = "PARTNER-SECRET"
	for top, exposed := range map[string][]string{
		withKey: nil,
		"":      {"archive/kept/", "archive/reports/", "archive/v1/", "scratch-", "spool-"},
	} {
		t.Run(top, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, setup{top: top, flow: "on_error: skip", database: "sqlite:" + filepath.Join(t.TempDir(), "ledger.db")})
			p.must("keys", "new", "archive.key")
			p.write("tmp/.keep", "")
			p.env = []string{"TMPDIR=" + p.path("tmp")}
			p.write("mappings/m.yaml", `{max_state: 256KiB, steps: [sort: [id], lookup: {query: "SELECT 1 AS one WHERE :p <> ''", with: {p: partner}}]}`)
			p.route("A", "mapping", "m")
			d := p.start()
			p.setStream(jetstream.StreamConfig{MaxMsgs: 1}) // so that spools and kept messages stay
			s, want := search{p, []byte(secret), map[string]bool{}, map[string]bool{}}, []string(nil)
			for round := 1; len(s.seen) < 6; round++ {
				if round > 30 {
					t.Fatalf("saw only %v", s.seen)
				}
				ids := series(fmt.Sprintf("A%02d-", round), 2500)
				want = append(want, ids...)
				p.drop(fmt.Sprint(round, ".csv.gz"), gzipOf(strings.ReplaceAll(bulky(ids, "1"), ",1,x", ",1,"+secret)+"A,bad,"+secret+",\n"))
				for len(p.column("SELECT id FROM chute_runs WHERE NOT todo")) < round && !d.hasEnded() {
					s.look()
				}
				s.look()
			}
			d.kill()
			s.look()
			p.makeRoom()
			p.start()
			p.awaitRest()
			p.wantIDs("q.A", want...)
			s.look()
			found := slices.Sorted(maps.Keys(s.found))
			if top == "" {
				found = slices.DeleteFunc(found, func(place string) bool { return strings.Contains(place, "archive/tmp/") })
			}
			wantList(t, "the list of places with plain data", found, exposed)
			id := p.run("1.csv").ID
			wantText(t, p.must("runs", "show", id), secret)
			wantText(t, p.must("runs", "file", id), secret)
		})
	}
}

func TestTheStartNeedsTheRightKey(t *testing.T) {
	t.Parallel()
	p := newProject(t, setup{top: withKey}, "A")
	p.drop("a.csv", payments("A1"))
	wantText(t, p.fails("run"), "archive.key is missing", "chute keys new")
	id := strings.Fields(p.must("keys", "new"))[2]
	check(t, os.Chmod(p.path("archive.key"), 0o644))
	wantText(t, p.fails("run"), "chmod 600")
	check(t, os.Chmod(p.path("archive.key"), 0o600))
	p.once(0)

	p.drop("b.csv", payments("A2"))
	p.move("archive.key", "right.key")
	p.must("keys", "new")
	wantText(t, p.fails("run"), "needs key "+id)
	wantText(t, p.fails("runs", "file", p.run("a.csv").ID), "needs key "+id)
	wantText(t, p.must("keys", "list"), id, "MISSING")
	for top, says := range map[string]string{"": "set archive.key_file", "archive: {dir: ., key_file: right.key}": "inside the archive"} {
		p.top = top
		p.configure()
		wantText(t, p.fails("run"), says)
	}
	wantList(t, "the inbox", p.list("inbox"), []string{"b.csv"})
}

func TestADaemonWaitsForTheNewestKey(t *testing.T) {
	t.Parallel()
	p := newProject(t, setup{}, "A")
	p.drop("plain.csv", payments("B1"))
	p.once(1) // B has no route yet
	p.top = "archive: {key_file: '${KEYS}'}"
	p.configure()
	p.env = []string{"KEYS=archive.key"}
	p.must("keys", "new")
	d := p.start()

	// The rotation is made on another machine, whose key file this daemon has not been given.
	check(t, os.WriteFile(p.path("newer.key"), []byte(p.contents("archive.key")), 0o600))
	p.env = []string{"KEYS=newer.key"}
	id := strings.Fields(p.must("keys", "add"))[2]
	wantText(t, p.must("keys", "rotate"), "Encrypted 1 file", "can leave the key file")
	p.route("B", "")
	d.await("paused", "preparing", "needs key "+id)
	p.drop("new.csv", payments("A1"))
	d.await("files can't be archived", "needs key "+id)
	p.wantStates("working")

	p.move("newer.key", "archive.key")
	p.env = []string{"KEYS=archive.key"}
	d.await("run done", "new.csv")
	p.wantAllDone(2)
	p.wantIDs("q.A", "A1")
	p.wantIDs("q.B", "B1")
}

func TestAChangedVolumeFailsItsRunAndBlocksNoOther(t *testing.T) {
	t.Parallel()
	p := newProject(t, setup{top: withKey}, "A")
	p.must("keys", "new")
	p.drop("b.csv", bulky(series("B", 400), "1"))
	p.once(1)
	volumes, err := filepath.Glob(p.path(".chute/archive/v1/*/*/*/*.tar.age"))
	check(t, err)
	content, err := os.ReadFile(volumes[0])
	check(t, err)
	content[len(content)/2] ^= 1
	check(t, os.WriteFile(volumes[0], content, 0o600))
	p.route("B", "")
	p.drop("a.csv", payments("A1"))
	wantText(t, p.once(1), "has been changed or cut short")
	p.wantStates("failed", "done")
	p.wantIDs("q.B")
}

func TestAnotherDaemonDeliversKeptMessages(t *testing.T) {
	onBoth(t, func(t *testing.T, database string) {
		p := newProject(t, setup{top: "archive: {dir: shared, key_file: archive.key}, " + toALaterFolder, database: database})
		p.must("keys", "new")
		p.stallAfterALookup().stop()

		p.sql("UPDATE rates SET rate = 'new'")
		p.must("keys", "add")
		p.must("keys", "rotate")
		check(t, os.Remove(p.path("later")))
		p.top += ", data_dir: another"
		p.configure()
		p.once(0)
		p.wantFile("later/outbox/1.csv", "id,rate\nA1,old\n")
		wantList(t, "the kept messages", p.list("shared/kept/v1"), nil)
	})
}

func TestRotationSurvivesKills(t *testing.T) {
	t.Parallel()
	p, files := newProject(t, setup{top: withKey}, "A"), map[string]string{}
	p.must("keys", "new")
	d := p.start()
	for _, id := range series("A", 12) {
		files[id] = payments(id)
		p.drop(id, files[id])
		d.await("run done", id)
	}
	p.must("keys", "add")
	for range 3 {
		left, rotating := len(p.list(".chute/archive/tmp")), p.chute("keys", "rotate")
		for len(p.list(".chute/archive/tmp")) == left && !rotating.hasEnded() {
			continue
		}
		rotating.kill()
	}
	p.must("keys", "rotate")
	d.stop()
	lines := strings.Fields(p.contents("archive.key"))
	check(t, os.WriteFile(p.path("archive.key"), []byte(lines[len(lines)-1]), 0o600))
	p.once(0)
	for _, run := range p.wantAllDone(len(files)) {
		if got := p.must("runs", "file", run.ID); got != files[run.File] {
			t.Errorf("%s is now %q", run.File, got)
		}
	}
	wantList(t, "what the kills left", p.list(".chute/archive/tmp"), nil)
}
