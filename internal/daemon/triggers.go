package daemon

import (
	"context"
	"fmt"
	"time"

	"github.com/chute/chute/folder"
	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/internal/project"
	"github.com/chute/chute/trigger"
)

// watched is one trigger's folder, and the duty of watching it.
type watched struct {
	ledger.Duty
	preparer *preparer
	settings project.Trigger
	source   folder.Folder
}

// openFolders readies the folders of all the flows' triggers.
func (s *shift) openFolders() (all []watched, err error) {
	var local []folder.Folder
	for _, p := range s.preparers {
		for i, settings := range p.flow.Triggers {
			source, err := settings.Open(&s.pools)
			if err != nil {
				return nil, err
			}
			if !settings.OnServer() {
				local = append(local, source)
			}
			what := ledger.Duty{Kind: triggerDuty, Name: fmt.Sprintf("trigger %s %s", p.flow.Name, settings.Key()), Near: "flow " + p.flow.Name, Rank: i + 1}
			all = append(all, watched{what, p, settings, source})
		}
	}
	makeFolders(s.ctx, local)
	return all, nil
}

// makeFolders lets files be dropped as soon as the daemon is ready. It does not wait for a mount that hangs.
func makeFolders(ctx context.Context, folders []folder.Folder) {
	ctx, made := context.WithTimeout(ctx, time.Second)
	go func() {
		defer made()
		for _, f := range folders {
			_ = f.Make(ctx) // its trigger reports what is wrong
		}
	}()
	<-ctx.Done()
}

// newTrigger makes one for each lease, as a trigger works from what the ledger remembers.
func (w watched) newTrigger(ctx context.Context, book *ledger.Ledger) *trigger.Trigger {
	flow := w.preparer.flow.Name
	to := &intake{preparer: w.preparer, book: book, source: ledger.Source{Flow: flow, Trigger: w.settings.Key()}}
	to.unwrapper = &unwrapper{settings: w.settings.Unwrapping, ctx: ctx}
	if w.settings.OnServer() {
		to.ctx = context.WithoutCancel(ctx) // what was downloaded may be the only copy
	}
	return trigger.New(w.settings.Settings, w.source, to, w.preparer.log.With("flow", flow))
}
