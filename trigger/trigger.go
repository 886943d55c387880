// Package trigger watches a folder: it decides when a file is ready, hands it to
// an Intake, and then removes, moves or keeps the original.
//
// A file passes through listing.go (it is noticed), queue.go (it waits), take.go
// (it is archived and recorded) and chores.go (its original goes). What memory.go
// keeps in the Intake lets a new trigger go on from a crash at any of those steps.
// What is special about a server is in server.go.
package trigger

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"path"
	"time"

	"github.com/chute/chute/folder"
	"github.com/chute/chute/record"
)

// Trigger takes the files of one folder. Only one Run or Once may be under way.
type Trigger struct {
	settings Settings
	source   folder.Folder
	intake   Intake
	log      *slog.Logger
	onServer bool
}

// New returns a trigger for resolved settings. It touches nothing yet.
func New(settings Settings, source folder.Folder, intake Intake, log *slog.Logger) *Trigger {
	return &Trigger{settings, source, intake, log.With("trigger", record.Safe(settings.Key())), settings.OnServer()}
}

// Run takes files until ctx ends, and then returns nil. It waits out outages,
// and fails only if the intake does.
func (t *Trigger) Run(ctx context.Context) error {
	t.observe(&Health{})
	defer t.observe(nil)
	s, err := t.begin(ctx)
	if err == nil {
		defer s.end(ctx)
		s.notifier, _ = t.source.(folder.Notifier)
		s.polls = true
	}
	for err == nil {
		if err = s.step(ctx); err == nil {
			t.observe(s.health())
			err = s.sleep(ctx, s.nextStep())
		}
	}
	if ctx.Err() != nil {
		return nil
	}
	return err
}

// Once takes the files that are there now, waiting out `settle` but for no
// marker. Its error names what stayed out of reach for longer than patience.
func (t *Trigger) Once(ctx context.Context, patience time.Duration) error {
	s, err := t.begin(ctx)
	if err != nil {
		return err
	}
	defer s.end(ctx)
	for first := true; ; first = false {
		if err := s.step(ctx); err != nil {
			return err
		}
		if first && len(s.queue.timed) > 0 && s.queue.settle >= time.Second {
			s.log.Info("waiting for files to hold still", "files", len(s.queue.timed), "settle", s.queue.settle.String())
		}
		left := s.unfinished()
		if len(left) == 0 && t.onServer {
			return errors.Join(s.vanished...)
		}
		if len(left) == 0 {
			// Files also vanish when their folder does.
			if _, err := t.source.Stat(ctx, "."); err != nil {
				s.folderFailed(err)
				continue
			}
			return nil
		}
		giveUp := left.deadline(patience)
		if isDue(giveUp, time.Now()) {
			return errors.Join(append(s.vanished, left.error())...)
		}
		if err := s.sleep(ctx, earliest(giveUp, s.nextStep())); err != nil {
			return err
		}
	}
}

// Waiting counts the files that match and are not yet taken, going by their
// sizes and times. It changes nothing, and uses only the intake's Recall.
func (t *Trigger) Waiting(ctx context.Context) (int, error) {
	s, err := t.begin(ctx)
	if err != nil {
		return 0, err
	}
	found, err := s.walk(ctx, ".")
	if errors.Is(err, fs.ErrNotExist) && !t.onServer {
		return 0, nil // it will be made
	}
	if err == nil {
		err = found.failure()
	}
	if err != nil {
		return 0, safeError{t.explain(err)}
	}
	count := 0
	for _, entry := range found.files {
		if t.settings.Matches(entry.Path) && !s.ignoresListing() && !s.memory.files[entry.Path].resembles(entry) {
			count++
		}
	}
	return count, nil
}

// explain says what to do about a server's folder that can't be listed.
func (t *Trigger) explain(err error) error {
	switch {
	case !t.onServer || folder.IsOutage(err):
		return err
	case errors.Is(err, fs.ErrNotExist):
		remedy := "check the path in `from`"
		if at := t.settings.url; at.Scheme != "smb" && path.IsAbs(at.Path) {
			remedy += ", which begins with /~/ to start from where the login does"
		}
		return fmt.Errorf("the login works, but the server has no folder %s; %s", t.settings.url.Path, remedy)
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("the login works, but the server does not let this user read the folder: %w", err)
	default:
		return err
	}
}
