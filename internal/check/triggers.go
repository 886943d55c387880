package check

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"

	"github.com/chute/chute/folder"
	"github.com/chute/chute/internal/daemon"
	"github.com/chute/chute/internal/desk"
	"github.com/chute/chute/trigger"
)

// checkTriggers tries all folders at once, so that servers which don't answer cost one timeout together.
func (c *checker) checkTriggers(ctx context.Context, s desk.Desk) {
	type trial struct {
		flow     string
		settings trigger.Settings
		source   folder.Folder
		waiting  int
		err      error
	}
	var pools folder.Pools
	defer pools.Close()
	var trials []*trial
	for _, f := range s.Flows {
		for _, t := range f.Triggers {
			source, err := t.Open(&pools)
			trials = append(trials, &trial{flow: f.Name, settings: t.Settings, source: source, err: err})
		}
	}
	var trying sync.WaitGroup
	for _, t := range trials {
		if t.err == nil {
			trying.Go(func() { t.waiting, t.err = daemon.Waiting(ctx, s.DB, t.flow, t.settings, t.source) })
		}
	}
	trying.Wait()
	for _, t := range trials {
		dir := t.settings.Dir()
		if !t.settings.OnServer() {
			if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
				dir += ", which is not there, and will be made"
			}
		} else if t.err != nil {
			t.err = fmt.Errorf("%s: %w", dir, t.err)
		}
		c.judge("flow "+t.flow, t.err, count(t.waiting, "file")+" waiting in "+dir)
	}
}
