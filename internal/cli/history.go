package cli

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"os"
	"os/user"
	"time"

	"github.com/spf13/cobra"

	"github.com/chute/chute/internal/desk"
	"github.com/chute/chute/internal/project"
	"github.com/chute/chute/lookup"
	"github.com/chute/chute/record"
)

// author is who edits routes from this command line, as the history names them.
func author() string {
	name := fmt.Sprint("user ", os.Getuid())
	if current, err := user.Current(); err == nil {
		name = current.Username
	}
	if behind := os.Getenv("SUDO_USER"); behind != "" {
		name = behind + " as " + name
	}
	host, _ := os.Hostname()
	return fmt.Sprintf("%s@%s (command line)", name, cmp.Or(host, "unknown"))
}

func (a *app) routesHistoryCommand() *cobra.Command {
	var filter lookup.HistoryFilter
	command := a.reporting(&cobra.Command{
		Use:     "history",
		Short:   "List every change to the routes, newest first",
		Long:    "List every change to the routes, newest first, with who made it. Changes by\nplain SQL are there too.",
		Example: "  chute routes history\n  chute routes history --flow cards --partner ACME --json",
		Args:    arguments(),
	})
	command.Flags().StringVar(&filter.Flow, "flow", "", "only this flow's")
	command.Flags().StringVar(&filter.Partner, "partner", "", "only this partner's")
	limit := a.limitFlag(command)
	command.RunE = a.withDatabase(project.LoadStores, func(ctx context.Context, s desk.Desk, _ []string) error {
		before := int64(math.MaxInt64)
		return a.list("changes", limit, func(size int) (int, error) {
			edits, err := s.DB.Routes.History(ctx, filter, before, size)
			for _, edit := range edits {
				before, err = edit.ID, cmp.Or(err, a.printEdit(edit))
			}
			return len(edits), err
		})
	})
	return command
}

func (a *app) printEdit(edit lookup.Edit) error {
	for _, route := range []*lookup.Route{edit.Old, edit.New} {
		if route != nil {
			*route = desk.MaskedRoute(*route)
		}
	}
	if a.json {
		return a.out.object(struct {
			Action string `json:"action"`
			lookup.Edit
		}{edit.Action(), edit})
	}
	by, route := cmp.Or(edit.Author, "plain SQL"), edit.Route()
	if edit.DatabaseUser != "" {
		by += ", database user " + edit.DatabaseUser
	}
	a.out.line("%s  %s %s %s  by %s", edit.Time.Local().Format(time.DateTime), edit.Action(), record.Safe(route.Flow), route.Label(), record.Safe(by))
	for _, difference := range edit.Differences() {
		a.out.line("  %s: %q -> %q", difference.Column, difference.Old, difference.New)
	}
	return nil
}
