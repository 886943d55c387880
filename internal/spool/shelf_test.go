package spool

import (
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chute/chute/internal/archive"
	"github.com/chute/chute/internal/keys"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// message is long enough to be decrypted straight into its reader's buffer.
var message = strings.Repeat("message ", 15_000)

// twoDaemons share an encrypted shelf, and have each made the same part.
func twoDaemons(t *testing.T) (one, other Shelf, part *Part) {
	settings := archive.Settings{Dir: t.TempDir(), KeyFile: filepath.Join(t.TempDir(), "key")}
	must(keys.Create(settings.KeyFile))
	one, other = NewShelf(archive.New(settings)), NewShelf(archive.New(settings))
	check(t, one.archive.Own("ONE"))
	check(t, other.archive.Own("OTHER"))
	part = newSpool(t.TempDir()).NewPart()
	check(t, part.Add([]byte(message), true))
	return one, other, part
}

func (s Shelf) fileOf(key Key) string { return s.archive.Path(path.Join(key.folder(), key.copy)) }

func (s Shelf) wantMessage(t *testing.T, key Key) {
	t.Helper()
	stored, part, err := s.Get(Key{ID: key.ID, Hash: key.Hash}, 1)
	if stored == nil {
		t.Fatal("the part is gone:", err)
	}
	defer stored.Close()
	if got := must(part.Open().Next()); string(got) != message {
		t.Fatalf("got %.40q", got)
	}
}

func TestAStaleDaemonWithdrawsOnlyItsOwnCopy(t *testing.T) {
	stale, rival, part := twoDaemons(t)
	must(rival.Put("RUN.1", part))
	key := must(stale.Put("RUN.1", part))
	stale.Withdraw(key)
	stale.wantMessage(t, key)

	must(stale.Put("RUN.1", part))
	rival.Remove(Key{ID: "RUN.2"}, Key{ID: key.ID, Hash: key.Hash})
	if rival.Has(key) || !rival.archive.IsEmpty(archive.Kept) {
		t.Error("a finished delivery still has a copy")
	}
}

func TestADamagedCopyIsPassedOver(t *testing.T) {
	one, other, part := twoDaemons(t)
	first, second := must(one.Put("RUN.1", part)), must(other.Put("RUN.1", part))
	check(t, os.Truncate(one.fileOf(first), 210))
	one.wantMessage(t, first)
	other.Withdraw(second)
	if stored, _, err := one.Get(first, 1); stored != nil || err != nil {
		t.Errorf("got %v, %v", stored, err)
	}
}

func TestSweepSparesWhatMayYetBePlaced(t *testing.T) {
	one, other, part := twoDaemons(t)
	own, young := must(one.Put("own", part)), must(other.Put("young", part))
	old, awaited := must(other.Put("old", part)), must(other.Put("awaited", part))
	for _, key := range []Key{old, awaited} {
		check(t, os.Chtimes(one.fileOf(key), time.Time{}, time.Now().Add(-archive.AbandonedAfter-time.Minute)))
	}
	for _, starting := range []bool{false, true} {
		check(t, one.Sweep(starting, func(key Key) (bool, error) { return key == awaited, nil }))
		for key, want := range map[Key]bool{own: !starting, young: true, old: false, awaited: true} {
			if one.Has(key) != want {
				t.Errorf("starting %v: has %s is not %v", starting, key.ID, want)
			}
		}
	}
}
