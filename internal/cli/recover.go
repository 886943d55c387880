package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/chute/chute/dynamic/queue"
	"github.com/chute/chute/internal/daemon"
	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/internal/project"
	"github.com/chute/chute/internal/restore"
)

// recovery is the flags of database recover.
type recovery struct {
	*app
	yes, restored bool
}

func (a *app) recoverCommand() *cobra.Command {
	r := &recovery{app: a}
	command := a.reporting(&cobra.Command{
		Use:   "recover",
		Short: "Show what a ledger that is behind lacks, and go on from there",
		Long: `Compare the ledger with the archive, the receipts and the queues, and list what
happened without its knowledge. With --yes, record the runs that have receipts,
so that their files are duplicates; hold the runs that may have been sent; and
let chute send again. That needs every daemon to be stopped.`,
		Example: "  chute database recover\n  chute database recover --yes",
		Args:    arguments(),
		RunE: a.withProject(project.Load, func(ctx context.Context, p *project.Project, _ []string) error {
			if r.yes {
				return r.alone(ctx, p)
			}
			return r.beside(ctx, p)
		}),
	})
	command.Flags().BoolVar(&r.yes, "yes", false, "recover, instead of only showing")
	command.Flags().BoolVar(&r.restored, "restored", false, "take the ledger to be behind even if nothing shows it, as after pg_restore")
	return command
}

func (r *recovery) alone(ctx context.Context, p *project.Project) error {
	p.NATS.Listen = queue.ListenOff
	d, err := daemon.Open(ctx, p, slog.New(slog.DiscardHandler), defaultPatience)
	if _, running := errors.AsType[*daemon.RunningError](err); running {
		return fmt.Errorf("%w. Every daemon must be stopped, as each remembers what the ledger has lost", err)
	} else if err != nil {
		return err
	}
	defer d.Close()
	return r.recover(ctx, d.Witness(), d.Database().Ledger)
}

func (r *recovery) beside(ctx context.Context, p *project.Project) error {
	db, err := p.OpenDatabase(ctx)
	if err != nil {
		return err
	}
	defer db.Close()
	log := slog.New(slog.DiscardHandler)
	broker, err := daemon.Visit(ctx, p.Stores, log)
	if err != nil {
		return err
	}
	defer broker.Close()
	return r.recover(ctx, restore.NewWitness(p, db.Ledger, broker.Client, log), db.Ledger)
}

func (r *recovery) recover(ctx context.Context, witness *restore.Witness, book *ledger.Ledger) error {
	evidence, err := witness.Evidence(ctx)
	if err != nil {
		return err
	}
	if evidence == "" && r.restored {
		evidence = "it was restored"
	}
	var repairs []ledger.Repair
	if evidence != "" {
		gap, err := witness.Gap(ctx)
		if err != nil {
			return fmt.Errorf("can't tell what the ledger lacks: %w", err)
		}
		if repairs, err = book.Recover(ctx, gap, !r.yes); err != nil {
			return err
		}
	}
	if !r.json {
		return r.show(evidence, repairs)
	}
	err = r.out.object(map[string]any{"behind": evidence != "", "evidence": evidence, "recovered": evidence != "" && r.yes})
	return errors.Join(err, printObjects(r.out, repairs))
}

func (r *recovery) show(evidence string, repairs []ledger.Repair) error {
	if evidence == "" {
		r.out.line("nothing shows that the ledger is behind, so there is nothing to recover")
		return nil
	}
	r.out.line("the ledger is behind: %s", evidence)
	counts, table := map[ledger.RepairAction]int{}, r.out.table(0)
	if len(repairs) > 0 {
		table.row("ACTION", "RUN", "FILE", "DETAIL")
	}
	for _, repair := range repairs {
		counts[repair.Action]++
		table.row(repair.Action, repair.Run, repair.File, repair.Detail)
	}
	err := table.Flush()
	recorded, held, suspects := count(counts[ledger.Recorded], "run"), count(counts[ledger.Stopped], "run"), count(counts[ledger.Suspected], "file name")
	if !r.yes {
		r.out.line("with --yes, chute records %s from receipts, holds %s, suspects %s, and may then send again", recorded, held, suspects)
		return err
	}
	r.out.line("recorded %s from receipts, held %s, and suspected %s; chute may send again", recorded, held, suspects)
	r.out.line("routes are as the restored database has them; make any later edits again before you start chute")
	return err
}
