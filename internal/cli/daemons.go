package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/chute/chute/internal/desk"
	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/internal/project"
	"github.com/chute/chute/record"
	"github.com/chute/chute/sqldb"
)

// daemonView is a member of the cluster as it may be shown.
type daemonView struct {
	ID          string            `json:"id"`
	Host        string            `json:"host"`
	PID         int               `json:"pid"`
	Version     string            `json:"version"`
	Started     time.Time         `json:"started"`
	Definitions map[string]string `json:"definitions"`
	Leases      []string          `json:"leases"`
}

func (a *app) daemonsCommand() *cobra.Command {
	return a.reporting(&cobra.Command{
		Use:   "daemons",
		Short: "List the daemons that share a PostgreSQL database, and the work that each has",
		Args:  arguments(),
		RunE: a.withDatabase(project.LoadStores, func(ctx context.Context, s desk.Desk, _ []string) error {
			members, err := s.DB.Ledger.Members(ctx)
			switch {
			case err != nil:
				return err
			case s.Database.Dialect == sqldb.SQLite:
				fmt.Fprintln(a.errOut, "With SQLite, one daemon has all the work. Several can share it with PostgreSQL.")
			case len(members) == 0:
				fmt.Fprintln(a.errOut, "No daemon is running.")
			case !a.json:
				a.printDaemons(members)
				return nil
			}
			for _, m := range members {
				for i, name := range m.Leases {
					m.Leases[i] = record.MaskCards(name)
				}
				if err := a.out.object(daemonView{m.ID, m.Host, m.PID, m.Version, m.Started, m.Definitions, m.Leases}); err != nil {
					return err
				}
			}
			return nil
		}),
	})
}

func (a *app) printDaemons(members []ledger.Member) {
	t := a.out.table(0)
	t.row("HOST", "PROCESS", "VERSION", "STARTED", "TRIGGERS", "FLOWS", "QUEUES", "DESTINATIONS")
	var differing []string
	firstPins := map[string]string{}
	for _, m := range members {
		held := map[string]int{}
		for _, name := range m.Leases {
			kind, _, _ := strings.Cut(name, " ")
			held[kind]++
		}
		t.row(m.Host, m.PID, m.Version, m.Started.Local().Format(time.DateTime), held["trigger"], held["flow"], held["queue"], held["destination"])
		for flow, pin := range m.Definitions {
			if first, ok := firstPins[flow]; !ok {
				firstPins[flow] = pin
			} else if first != pin {
				differing = append(differing, flow)
			}
		}
	}
	if t.Flush(); differing != nil {
		slices.Sort(differing)
		a.out.line("\nThey have different definitions of %s. Give each the same project, and reload it.", strings.Join(slices.Compact(differing), ", "))
	}
}
