package daemon

import (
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
		var running RunningError
		// The first sighting may be of a dead daemon's notice that the new owner is about to remove.
		if text, err := os.ReadFile(o.notice); err == nil && json.Unmarshal(text, &running.Notice) == nil {
			if sightings++; sightings > 1 {
				return nil, &running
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

// Await returns when a daemon has announced itself.
func Await(ctx context.Context, stores project.Stores) error {
	for ; ctx.Err() == nil; time.Sleep(200 * time.Millisecond) {
		if _, err := os.Stat(noticePath(stores)); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return ctx.Err()
}
