package daemon

import (
	"context"
	"log/slog"

	"github.com/oklog/ulid/v2"

	"github.com/chute/chute/folder"
	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/internal/project"
	"github.com/chute/chute/trigger"
)

// intake is one trigger's way into the archive and the ledger.
type intake struct {
	*preparer
	*unwrapper
	book   *ledger.Ledger // under the trigger's lease
	source ledger.Source
}

func (in *intake) Recall(ctx context.Context) (known []trigger.Known, listedBefore bool, err error) {
	err = in.outages.retry(ctx, readingLedger, func() (err error) {
		// A ledger that is behind has forgotten files too, so they wait where they are.
		if err = in.book.Vouch(ctx); err != nil {
			return err
		}
		if known, listedBefore, err = in.book.Recall(ctx, in.source); err != nil {
			return err
		}
		return in.recallRefused(ctx)
	})
	return known, listedBefore, err
}

func (in *intake) NewPack() (trigger.Pack, error) {
	pack, err := in.archive.NewPack()
	if err != nil {
		return nil, err
	}
	return &unwrappingPack{Pack: pack, unwrapper: in.unwrapper, archive: in.archive}, nil
}

func (in *intake) Commit(ctx context.Context, change trigger.Change) error {
	// The ids are made first, so that repeating the write repeats no run.
	runs, now := make([]ledger.Run, len(change.Arrivals)), ledger.Now()
	for i, arrival := range change.Arrivals {
		file := arrival.File
		runs[i] = ledger.Run{
			ID: ulid.Make().String(), Partner: ledger.AsText(arrival.Partner), Folder: ledger.AsText(file.Folder), File: ledger.AsText(file.Name), Size: file.Size,
			Modified: ledger.Time{Time: file.Modified}, SHA256: arrival.SHA256, Location: arrival.Location, Again: arrival.Again, Started: now,
		}
	}
	runs, err := in.plainRuns(ctx, runs)
	if err != nil {
		return err
	}
	err = in.outages.retry(ctx, "recording new files", func() error {
		return in.book.Take(ctx, in.source, runs, change.Remember, change.Forget)
	})
	if len(runs) > 0 {
		in.wake.ring()
	}
	return err
}

// Waiting counts the files that a trigger has yet to take. It changes nothing.
func Waiting(ctx context.Context, db *project.Database, flow string, settings trigger.Settings, source folder.Folder) (int, error) {
	memory := recallOnly{ledger: db.Ledger, source: ledger.Source{Flow: flow, Trigger: settings.Key()}}
	return trigger.New(settings, source, memory, slog.New(slog.DiscardHandler)).Waiting(ctx)
}

// recallOnly is all of an intake that counting needs.
type recallOnly struct {
	trigger.Intake
	ledger *ledger.Ledger
	source ledger.Source
}

func (r recallOnly) Recall(ctx context.Context) ([]trigger.Known, bool, error) {
	return r.ledger.Recall(ctx, r.source)
}
