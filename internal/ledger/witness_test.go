package ledger

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/chute/chute/internal/testkit/pgtest"
)

func TestWitness(t *testing.T) {
	pgtest.OnBoth(t, func(t *testing.T, newDatabase func(testing.TB) string) {
		for name, test := range map[string]func(*book){
			"old lives go, and are not missed":      oldLives,
			"a lost life is missed after that":      lostLife,
			"a ledger in doubt keeps its old lives": livesInDoubt,
			"nothing is sendable once it is behind": behindInMidBacklog,
		} {
			t.Run(name, func(t *testing.T) { test(open(t, newDatabase(t))) })
		}
	})
}

// diary is a witness that remembers one process's last step, and has no evidence.
type diary struct{ Life }

func (d *diary) Keep(life string, steps int64)                   { d.ID, d.Steps = life, steps }
func (*diary) Begin(context.Context, Lineage) (string, error)    { return "", nil }
func (*diary) Look(context.Context, []string) (string, error)    { return "", nil }
func (*diary) Await(_ context.Context, vouch func() error) error { return vouch() }

// process is another daemon, which has taken a step.
func (b *book) process() (*book, *diary) {
	other, noted := open(b.T, b.address), new(diary)
	other.Watch(noted)
	_ = other.Vouch(b.Context()) // it may be behind
	other.take("x", time.Now())
	time.Sleep(time.Millisecond) // ids sort by it
	return other, noted
}

func (b *book) ageLives() {
	b.exec("UPDATE chute_lives SET stepped = ?", Time{Now().Add(-restAfter - time.Hour)})
}

func (b *book) wantLives(want int) {
	b.Helper()
	var lives int
	if b.must(b.db.Get(b.Context(), &lives, "SELECT count(*) FROM chute_lives")); lives != want {
		b.Fatalf("there are %d lives, want %d", lives, want)
	}
}

func (b *book) wantLag(noted *diary, want bool) {
	b.Helper()
	if lags, _, err := b.Lags(b.Context(), noted.ID, noted.Steps); lags != want || err != nil {
		b.Fatalf("lags: %v, %v; want %v", lags, err, want)
	}
}

func oldLives(b *book) {
	idle, _ := b.process()
	_, ended := b.process()
	b.ageLives()
	b.process()
	b.process()
	b.wantLives(2)
	b.wantLag(ended, false) // its note may come back with a copy of the archive
	idle.take("y", time.Now())
	b.must(idle.Vouch(b.Context()))
	b.wantLives(3)
}

func lostLife(b *book) {
	older, cut := b.process()
	b.process()
	b.ageLives()
	older.take("y", time.Now())
	newer, gone := b.process()
	b.wantLives(2)
	b.exec("UPDATE chute_lives SET steps = 1 WHERE id = ?", cut.ID)
	b.exec("DELETE FROM chute_lives WHERE id = ?", gone.ID)
	b.wantLag(cut, true)
	b.wantLag(gone, true)
	for _, running := range []*book{older, newer} {
		running.take("z", time.Now())
		if !running.watch.count.hasLost() {
			b.Fatal("a daemon does not miss its own step")
		}
	}
}

func livesInDoubt(b *book) {
	b.process()
	b.ageLives()
	b.must(b.MarkBehind(b.Context(), "a failover"))
	b.process()
	b.wantLives(2)
}

// A writer vouches once, and then asks for as long as there is a backlog.
func behindInMidBacklog(b *book) {
	b, _ = b.process()
	run := b.take("y", time.Now())
	b.place(run, send(run, "a"))
	b.must(b.MarkBehind(b.Context(), "another queue's last message"))
	pending, err := b.Sendable(b.Context(), Lane{Queue: "q"}, 0, 1)
	if _, behind := errors.AsType[*BehindError](err); !behind {
		b.Fatalf("got %d deliveries, and %v", len(pending), err)
	}
}
