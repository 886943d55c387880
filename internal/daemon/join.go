package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/sqldb"
)

// takePlace makes the daemon the database's only one, or a member beside the others.
func (d *Daemon) takePlace(ctx context.Context, once bool) (err error) {
	if d.db.Address.Dialect == sqldb.SQLite {
		d.seat = d.db.Seat()
		if taken, err := d.seat.TryLock(); !taken {
			return cmp.Or[error](err, &RunningError{Elsewhere: "is using this SQLite database; daemons can share only PostgreSQL"})
		}
	}
	alone := ""
	if once {
		alone = "runs only once"
	} else if d.stores.NATS.URL == "" {
		alone = "has an embedded NATS server; give both the same nats.url"
	}
	d.member, err = d.join(ctx, alone, d.isPredecessor)
	return err
}

// isPredecessor recognises a member that is dead, as this process has the lock on its data folder.
func (d *Daemon) isPredecessor(other ledger.Member) bool { return other.IsHere(d.stores.DataDir) }

// join waits for an obstructing member to prove alive, or to expire.
func (d *Daemon) join(ctx context.Context, alone string, succeeds func(ledger.Member) bool) (*membership, error) {
	m := &membership{Daemon: d, chores: newCrew(context.Background()), changed: newBell(), dutyLeases: map[string]bool{}}
	m.ended, m.end = context.WithCancelCause(context.Background())
	m.members.Store(new([]ledger.Member))
	if d.db.Address.Dialect == sqldb.SQLite {
		return m, nil
	}
	m.id = ulid.Make().String()
	m.profile = ledger.Profile{
		Host: hostname(), DataDir: d.stores.DataDir, PID: os.Getpid(), Version: Version, Started: d.opened.UTC(), Stream: d.stores.NATS.Stream, Alone: alone,
	}
	err := errors.Join(os.MkdirAll(filepath.Dir(m.badge(m.id)), 0o700), os.WriteFile(m.badge(m.id), nil, 0o600))
	expiries := map[string]time.Time{}
	for err == nil {
		var obstacle *RunningError
		var alive bool
		err = d.db.Ledger.Join(ctx, m.id, m.profile, succeeds, func(other ledger.Member) error {
			if obstacle = m.objection(other); obstacle == nil {
				return nil
			}
			seen, ok := expiries[other.ID]
			alive, expiries[other.ID] = ok && !seen.Equal(other.Expires), other.Expires
			return obstacle
		})
		if err == nil {
			m.start()
			return m, nil
		}
		if obstacle != nil && !alive {
			time.Sleep(100 * time.Millisecond)
			err = ctx.Err()
		}
	}
	os.Remove(m.badge(m.id))
	return nil, err
}

func hostname() string {
	name, _ := os.Hostname() // it only tells daemons apart
	return name
}

func (m *membership) objection(other ledger.Member) *RunningError {
	var why string
	switch _, err := os.Stat(m.badge(other.ID)); {
	case m.profile.Alone != "":
		why = "this one " + m.profile.Alone
	case other.Alone != "":
		why = "that one " + other.Alone
	case other.Stream != m.profile.Stream:
		why = fmt.Sprintf("its nats.stream is %s, not %s", other.Stream, m.profile.Stream)
	case err != nil:
		why = fmt.Sprintf("its archive is not %s; give both the same shared folder as archive.dir", m.stores.ArchiveDir)
	default:
		return nil
	}
	return &RunningError{Elsewhere: fmt.Sprintf("(process %d on %s) is using this database, and they can't share the work, as %s", other.PID, other.Host, why)}
}

// badge is a member's file in the archive. Seeing the others' proves that the folder is shared.
func (m *membership) badge(id string) string {
	return filepath.Join(m.stores.ArchiveDir, "daemons", id)
}

// sweepBadges spares the young, whose daemons may be about to join.
func (m *membership) sweepBadges(members []ledger.Member) {
	badges, _ := os.ReadDir(filepath.Dir(m.badge(m.id))) // what stays is harmless
	for _, badge := range badges {
		isLive := slices.ContainsFunc(members, func(member ledger.Member) bool { return member.ID == badge.Name() })
		if info, err := badge.Info(); err == nil && !isLive && time.Since(info.ModTime()) > time.Hour {
			os.Remove(m.badge(badge.Name()))
		}
	}
	_ = os.WriteFile(m.badge(m.id), nil, 0o600) // in case another has swept it
}

// rejoin makes the daemon a new member, unless it is stopped first.
func (d *Daemon) rejoin(ctx context.Context, stop <-chan struct{}) (joined bool) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		select {
		case <-stop:
			cancel()
		case <-ctx.Done():
		}
	}()
	old := d.member
	old.leave()
	err := d.outages.retry(ctx, "joining the other daemons", func() error {
		member, err := d.join(ctx, old.profile.Alone, func(other ledger.Member) bool { return other.ID == old.id })
		if err == nil {
			d.member = member
		}
		return err
	})
	return err == nil
}
