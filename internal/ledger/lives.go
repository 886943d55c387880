package ledger

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/oklog/ulid/v2"
)

// restAfter is how long after its last step a life is deleted. It is far more than clocks differ by.
const restAfter = 7 * 24 * time.Hour

// Life is how far one process got. Its id has the time of its first step.
type Life struct {
	ID      string `db:"id"`
	Steps   int64  `db:"steps"`
	Stepped Time   `db:"stepped"`
}

// Lags reports whether the ledger lacks any of so many steps of a life, and when the last that it has was taken.
func (l *Ledger) Lags(ctx context.Context, id string, steps int64) (lags bool, stepped time.Time, err error) {
	var life Life
	s := l.reader(ctx)
	if !s.get(&life, "SELECT * FROM chute_lives WHERE id = ?", id) && s.hasRested(id) {
		return false, stepped, nil
	}
	return life.Steps < steps, life.Stepped.Time, s.err
}

// hasRested tells a life that was deleted from one that was lost, which began after any that this ledger has deleted.
func (s *script) hasRested(id string) bool {
	return s.get(new(int), "SELECT 1 FROM chute_lineage WHERE rested >= ?", id)
}

// deleteOldLives is only for a ledger that is trusted, as a count that is short is evidence.
func (s *script) deleteOldLives() {
	var ids []string
	s.list(&ids, "DELETE FROM chute_lives WHERE stepped < ? RETURNING id", Time{Now().Add(-restAfter)})
	if len(ids) > 0 {
		s.exec("UPDATE chute_lineage SET rested = ? WHERE rested < ?", slices.Max(ids), slices.Max(ids))
	}
}

// step is what counting one finds.
type step struct {
	Steps          int64
	Behind, Server string
}

// counted adds a step to the process's count, in the same transaction, and then tells the witness.
// Each process has a count of its own, so that others' later steps can't hide the loss of its own.
func (l *Ledger) counted(ctx context.Context, do func(s *script, trusted bool)) error {
	w, now, life := l.watch, step{}, ""
	returning := " RETURNING steps, (SELECT behind FROM chute_lineage) AS behind, " + l.serverSQL() + " AS server"
	err := l.write(ctx, func(s *script) {
		var steps int64
		life, steps = w.count.position()
		if steps > 0 && !s.get(&now, "UPDATE chute_lives SET steps = steps + 1, stepped = ? WHERE id = ? AND steps >= ?"+returning, Now(), life, steps) {
			lost := s.get(new(int), "SELECT 1 FROM chute_lives WHERE id = ?", life) || !s.hasRested(life)
			if s.err == nil {
				life, steps = w.count.beginAnew(lost), 0
			}
		}
		if steps == 0 {
			s.get(&now, "INSERT INTO chute_lives (id, steps, stepped) VALUES (?, 1, ?) ON CONFLICT (id) DO UPDATE SET steps = chute_lives.steps + 1"+returning,
				life, Now())
		}
		trusted := s.err == nil && w.trusts(now)
		if trusted && steps == 0 {
			s.deleteOldLives()
		}
		do(s, trusted)
	})
	if err == nil {
		w.count.committed(life, now.Steps, w.Witness)
	}
	return err
}

// count is a process's own memory of its life.
type count struct {
	mu    sync.Mutex
	life  string
	steps int64 // known to be committed
	lost  bool  // some of those have gone since
}

func (c *count) position() (life string, steps int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.life == "" {
		c.life = ulid.Make().String()
	}
	return c.life, c.steps
}

func (c *count) hasLost() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.lost
}

// beginAnew leaves the old life as it is, and so short for good if steps were lost.
func (c *count) beginAnew(lost bool) (life string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.life, c.steps, c.lost = ulid.Make().String(), 0, c.lost || lost
	return c.life
}

func (c *count) committed(life string, steps int64, witness Witness) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if life == c.life && steps > c.steps {
		c.steps = steps
		witness.Keep(life, steps)
	}
}
