package daemon

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/chute/chute/internal/project"
	"github.com/chute/chute/sqldb"
)

// Notice is what a running daemon tells commands about itself.
type Notice struct {
	PID         int               `json:"pid"`
	NATS        string            `json:"nats,omitempty"` // the embedded server's URL
	Definitions map[string]string `json:"definitions"`    // each flow's pin hash
}

// RunningError means that a daemon already has the project.
type RunningError struct {
	Notice // empty if it has another data folder
	// Elsewhere then says which it is, and why the two can't work together.
	Elsewhere string
}

func (e *RunningError) Error() string {
	if e.PID == 0 {
		return "another chute daemon " + e.Elsewhere
	}
	return fmt.Sprintf("another chute daemon (process %d) is running in this project; stop that one first", e.PID)
}

// owner is the one process that may use a project's data folder, with its
// spools and embedded NATS store.
type owner struct {
	lock   *flock.Flock
	notice string
}

// own waits for a command that has the folder for a moment, but not for a daemon.
func own(ctx context.Context, stores project.Stores) (*owner, error) {
	const patience = 10 * time.Second
	if err := os.MkdirAll(stores.DataDir, 0o700); err != nil {
		return nil, err
	}
	o := &owner{flock.New(filepath.Join(stores.DataDir, "daemon.lock")), noticePath(stores)}
	sightings := 0
	for deadline := time.Now().Add(patience); time.Now().Before(deadline) && ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
		locked, err := o.lock.TryLock()
		if err != nil {
			return nil, err
		}
		if locked {
			if err := os.Remove(o.notice); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return nil, errors.Join(err, o.lock.Close())
			}
			return o, nil
		}
		// The first sighting may be of a dead daemon's notice that the new owner is about to remove.
		if notice, ok := readNotice(stores); ok {
			if sightings++; sightings > 1 {
				return nil, &RunningError{Notice: notice}
			}
		}
	}
	return nil, fmt.Errorf("another chute command is using %s; let it finish, and try again", stores.DataDir)
}

func (o *owner) announce(notice Notice) error {
	notice.PID = os.Getpid()
	text, err := json.Marshal(notice)
	if err != nil {
		return err
	}
	return os.WriteFile(o.notice, text, 0o600)
}

func (o *owner) release() {
	os.Remove(o.notice)
	o.lock.Close()
}

func noticePath(stores project.Stores) string { return filepath.Join(stores.DataDir, "daemon.json") }

func readNotice(stores project.Stores) (notice Notice, ok bool) {
	text, err := os.ReadFile(noticePath(stores))
	return notice, err == nil && json.Unmarshal(text, &notice) == nil
}

// Running returns the notice of the daemon that has the project's data folder, if one does.
func Running(ctx context.Context, stores project.Stores) (Notice, bool) {
	if _, ok := readNotice(stores); !ok {
		return Notice{}, false
	}
	owner, err := own(ctx, stores)
	if running, ok := errors.AsType[*RunningError](err); ok {
		return running.Notice, true
	} else if err == nil {
		owner.release()
	}
	return Notice{}, false
}

// Await returns when a daemon has announced itself.
func Await(ctx context.Context, stores project.Stores) error {
	for ; ctx.Err() == nil; time.Sleep(200 * time.Millisecond) {
		if _, err := os.Stat(noticePath(stores)); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return ctx.Err()
}

// Exclude keeps daemons away from a SQLite database without opening it, or fails with a *RunningError.
func Exclude(ctx context.Context, stores project.Stores) (release func(), err error) {
	db, err := sqldb.OpenTarget(stores.Database) // it connects only when used
	if err != nil {
		return nil, err
	}
	defer db.Close()
	owner, err := own(ctx, stores)
	if err != nil {
		return nil, err
	}
	seat := db.Seat()
	if taken, err := seat.TryLock(); !taken {
		owner.release()
		return nil, cmp.Or[error](err, &RunningError{Elsewhere: "is using this SQLite database; stop that one first"})
	}
	return func() {
		seat.Close()
		owner.release()
	}, nil
}
