package desk

import (
	"context"
	"log/slog"
	"time"

	"github.com/chute/chute/internal/daemon"
	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/internal/restore"
)

// RefuseBehind fails if the ledger has forgotten what was sent. It leaves it to others to say that NATS is out of reach.
func (d Desk) RefuseBehind(ctx context.Context) error {
	log := slog.New(slog.DiscardHandler)
	evidence, err := restore.NewWitness(d.Project, d.DB.Ledger, nil, log).Evidence(ctx)
	if evidence == "" && err == nil {
		ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
		defer cancel()
		if broker, err := daemon.Visit(ctx, d.Stores, log); err == nil {
			defer broker.Close()
			evidence, _ = restore.NewWitness(d.Project, d.DB.Ledger, broker.Client, log).Evidence(ctx)
		}
	}
	if evidence != "" {
		err = &ledger.BehindError{Evidence: evidence}
	}
	return err
}
