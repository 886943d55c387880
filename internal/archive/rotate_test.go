package archive

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chute/chute/internal/keys"
)

const report = Reports + "/run.ndjson"

func begin(a *Archive, name, text string) *Draft {
	draft := must(a.Draft(name))
	must(io.WriteString(draft, text))
	return draft
}

func textOf(a *Archive, name string) string {
	content := must(a.Read(name))
	defer content.Close()
	return string(must(io.ReadAll(content)))
}

// lastKeyAlone returns a daemon that has only the newest of a's keys.
func lastKeyAlone(t *testing.T, a *Archive) *Archive {
	lines, path := strings.Fields(string(must(os.ReadFile(a.keyFile.Path)))), newKeyFile(t)
	check(t, os.WriteFile(path, []byte(lines[len(lines)-1]), fileMode))
	return daemon(t, a.dir, path)
}

func wantUses(t *testing.T, a *Archive, want ...Use) {
	t.Helper()
	got := must(a.Uses(t.Context()))
	for i := range got {
		got[i].Bytes = 0
	}
	if !slices.Equal(got, want) {
		t.Fatalf("got %+v, want %+v", got, want)
	}
}

func TestRotationLeavesNothingThatNeedsAnOldKey(t *testing.T) {
	dir, keyFile, all := t.TempDir(), newKeyFile(t), taken{}
	keyless, a := daemon(t, dir, ""), daemon(t, dir, keyFile)
	all.pack(t, keyless, 10, 20)
	all.pack(t, keyless, 30)
	check(t, begin(keyless, report, "errors").Save())
	all.pack(t, a, 40, 2*encryptWholeUpTo)
	check(t, begin(a, Kept+"/id+hash/copy", "messages").Save())
	old, outOfDate := must(a.writingKey()).ID, lastKeyAlone(t, a)
	fresh := must(keys.Add(keyFile)).ID
	all.pack(t, a, 50) // still with the old key, as other daemons may lack the new
	wantUses(t, a, Use{Key: old, Current: true, Needed: true, InKeyFile: true, Files: 4}, Use{Key: fresh, InKeyFile: true}, Use{Key: Plain, Files: 2})
	wantError(t, lastKeyAlone(t, a).Admit(), false, old)

	stopped, stop := context.WithCancel(t.Context())
	stop()
	if _, err := a.Rotate(stopped); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	wantError(t, lastKeyAlone(t, a).Admit(), false, old)
	_, err := outOfDate.NewPack()
	wantError(t, err, false, fresh)
	_, err = outOfDate.Rotate(t.Context())
	wantError(t, err, false, fresh)

	if done := must(a.Rotate(t.Context())); done.Files != 6 || !slices.Equal(done.Retired, []string{old}) {
		t.Fatalf("got %+v", done)
	}
	after := lastKeyAlone(t, a)
	check(t, after.Admit())
	all.want(t, after)
	wantUses(t, after, Use{Key: fresh, Current: true, Needed: true, InKeyFile: true, Files: 6})
	if got := textOf(after, report) + textOf(after, Kept+"/id+hash/copy"); got != "errorsmessages" || must(a.Rotate(t.Context())).Files != 0 {
		t.Fatalf("got %q", got)
	}
}

func TestWhatWasBegunBeforeARotationEndsWithTheNewKey(t *testing.T) {
	a, all := daemon(t, t.TempDir(), newKeyFile(t)), taken{}
	pack, draft := must(a.NewPack()), begin(a, report, "errors")
	all[must(add(pack, noise(99)))] = noise(99)
	must(keys.Add(a.keyFile.Path))
	must(a.Rotate(t.Context()))
	check(t, pack.Seal(), draft.Save())
	after := lastKeyAlone(t, a)
	if all.want(t, after); textOf(after, report) != "errors" {
		t.Error("the report differs")
	}
}

func TestRotationGoesOnAfterACrashThatLeftBothCopies(t *testing.T) {
	dir := t.TempDir()
	check(t, begin(daemon(t, dir, ""), report, "older").Save())
	a := daemon(t, dir, newKeyFile(t))
	check(t, begin(a, report, "newer").Save(), os.WriteFile(a.path(report), []byte("older"), fileMode))
	must(a.Rotate(t.Context()))
	if got := textOf(a, report); got != "newer" || len(files(a.path(Reports))) != 1 {
		t.Errorf("got %q in %v", got, files(dir))
	}
}

func TestRotationBesideWritersReadersAndPruning(t *testing.T) {
	dir, keyFile, all := t.TempDir(), newKeyFile(t), taken{}
	all.pack(t, daemon(t, dir, ""), 1, 2)
	a, rotator := daemon(t, dir, keyFile), daemon(t, dir, keyFile)
	check(t, a.Admit())
	ctx, stop := context.WithCancel(t.Context())
	var rotating sync.WaitGroup
	defer rotating.Wait()
	rotating.Go(func() {
		defer stop()
		for range 12 {
			must(keys.Add(keyFile))
			if done, err := rotator.Rotate(t.Context()); err != nil || len(done.Problems) > 0 {
				t.Error(done, err)
			}
		}
	})
	var pruned []string
	for round := 0; ctx.Err() == nil; round++ {
		if location := all.pack(t, a, 100+round); len(all) > 6 {
			check(t, a.Remove(VolumeOf(location)))
			delete(all, location)
			pruned = append(pruned, VolumeOf(location))
		}
		text := fmt.Sprint("round ", round)
		err := ErrOvertaken
		for errors.Is(err, ErrOvertaken) {
			err = begin(a, report, text).Save()
		}
		if all.want(t, a); err != nil || textOf(a, report) != text {
			t.Fatalf("the report of %s is %q: %v", text, textOf(a, report), err)
		}
	}
	all.want(t, lastKeyAlone(t, a))
	for _, name := range pruned {
		if _, err := a.Stat(name); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%s is back: %v", name, err)
		}
	}
}

func TestADamagedFileKeepsItsKeyNeeded(t *testing.T) {
	a, all := daemon(t, t.TempDir(), newKeyFile(t)), taken{}
	damaged, old := a.Path(VolumeOf(taken{}.pack(t, a, 5000))), must(a.writingKey()).ID
	all.pack(t, a, 10)
	check(t, os.Truncate(damaged, 3000))
	must(keys.Add(a.keyFile.Path))
	if done := must(a.Rotate(t.Context())); done.Files != 1 || len(done.Retired) > 0 || !strings.Contains(fmt.Sprint(done.Problems), damaged) {
		t.Fatalf("got %+v", done)
	}
	all.want(t, lastKeyAlone(t, a))
	wantError(t, lastKeyAlone(t, a).Admit(), false, old)
}

func TestALostKeyCanBeGivenUpAndFoundAgain(t *testing.T) {
	lost, all := daemon(t, t.TempDir(), newKeyFile(t)), taken{}
	location, id := all.pack(t, lost, 10), must(lost.writingKey()).ID
	wantError(t, lost.Abandon(t.Context(), id), false, "is not lost")
	a := daemon(t, lost.dir, newKeyFile(t))
	wantError(t, a.Abandon(t.Context(), "../x"), false, "not the id")
	wantError(t, a.Abandon(t.Context(), "0123456789abcdef"), false, "does not need")
	check(t, a.Abandon(t.Context(), id))
	wantError(t, daemon(t, a.dir, "").Admit(), false, "archive.key_file")
	check(t, a.Admit())
	_, err := read(a, location, 10)
	wantError(t, err, true, id, "lost")
	if done := must(a.Rotate(t.Context())); len(done.Problems) > 0 {
		t.Fatalf("got %+v", done)
	}

	both := append(must(os.ReadFile(lost.keyFile.Path)), must(os.ReadFile(a.keyFile.Path))...)
	check(t, os.WriteFile(a.keyFile.Path, both, fileMode))
	must(a.Rotate(t.Context()))
	all.want(t, lastKeyAlone(t, a))
}

func TestAStaleDraftNeitherOverwritesNorBringsBack(t *testing.T) {
	stale := daemon(t, t.TempDir(), "")
	rival := daemon(t, stale.dir, "")
	frozen, unrelated := begin(stale, report, "stale"), begin(stale, report+"2", "other")
	check(t, begin(rival, report, "rival").Save(), unrelated.Save())
	if err := frozen.Save(); !errors.Is(err, ErrOvertaken) || textOf(rival, report) != "rival" {
		t.Fatalf("got %q, %v", textOf(rival, report), err)
	}
	frozen = begin(stale, report, "stale")
	check(t, rival.Remove(report))
	if err := frozen.Save(); !errors.Is(err, ErrOvertaken) {
		t.Fatal(err)
	}
}

func TestSweepWaitsADayForOtherDaemons(t *testing.T) {
	a := daemon(t, t.TempDir(), "")
	frozen := daemon(t, a.dir, "")
	check(t, a.Own("A"), frozen.Own("B"))
	own, recent, old := begin(a, report+"1", ""), begin(frozen, report+"2", ""), begin(frozen, report+"3", "")
	defer old.Discard()
	long := time.Now().Add(-AbandonedAfter - time.Minute)
	check(t, os.Chtimes(own.file.Name(), long, long), os.Chtimes(old.file.Name(), long, long), a.Sweep(), own.Save(), recent.Save())
	if err := old.Save(); !errors.Is(err, ErrOvertaken) {
		t.Fatal(err)
	}
}

func TestAPackFailsIfItsVolumeWasPrunedMeanwhile(t *testing.T) {
	a := daemon(t, t.TempDir(), "")
	name := VolumeOf(taken{}.pack(t, a, 10))
	pack := must(a.NewPack())
	must(add(pack, noise(10)))
	check(t, a.Remove(name))
	if err := pack.Seal(); !errors.Is(err, fs.ErrNotExist) {
		t.Fatal(err)
	}
}
