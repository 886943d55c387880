package cli

import (
	"cmp"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/chute/chute/internal/desk"
	"github.com/chute/chute/internal/project"
	"github.com/chute/chute/lookup"
)

func (a *app) routesCommand() *cobra.Command {
	return group("routes", "Show and edit the partner table",
		`Show and edit the table partner_routes, which says what each partner gets.
Plain SQL works too. The next file obeys, with no restart.`,
		a.routesListCommand(), a.routesSetCommand(), a.routesDeleteCommand(), a.routesImportCommand(), a.routesExportCommand(), a.routesHistoryCommand())
}

func (a *app) routesListCommand() *cobra.Command {
	var flow, partner string
	command := a.reporting(&cobra.Command{
		Use: "list", Short: "List the routes", Args: arguments(),
		RunE: a.withDatabase(project.LoadStores, func(ctx context.Context, s desk.Desk, _ []string) error {
			routes, err := s.DB.Routes.List(ctx)
			all := len(routes)
			routes = slices.DeleteFunc(routes, func(r lookup.Route) bool {
				return flow != "" && r.Flow != flow || partner != "" && lookup.Fold(r.Partner) != lookup.Fold(partner)
			})
			switch {
			case err != nil:
			case a.json:
				return printObjects(a.out, routes)
			case len(routes) > 0:
				a.printRoutes(0, routes)
			case all > 0:
				fmt.Fprintln(a.errOut, "No route matches.")
			default:
				fmt.Fprintln(a.errOut, "No routes. Add one with: chute routes set FLOW PARTNER")
			}
			return err
		}),
	})
	command.Flags().StringVar(&flow, "flow", "", "only this flow's")
	command.Flags().StringVar(&partner, "partner", "", "only this partner's")
	return command
}

// printRoutes leaves out the columns that no route fills in.
func (a *app) printRoutes(indent int, routes []lookup.Route) {
	defaults := lookup.Route{Enabled: true}.Values()
	rows := make([][]any, 1+len(routes))
	for i, column := range lookup.Columns {
		if !slices.ContainsFunc(routes, func(r lookup.Route) bool { return r.Values()[i] != defaults[i] }) {
			continue
		}
		rows[0] = append(rows[0], strings.ToUpper(column))
		for j, route := range routes {
			rows[1+j] = append(rows[1+j], cmp.Or(fmt.Sprint(route.Values()[i]), "-"))
		}
	}
	t := a.out.table(indent)
	for _, row := range rows {
		t.row(row...)
	}
	t.Flush()
}

// addEditFlags returns the options of an edit from this command line.
func addEditFlags(command *cobra.Command) *desk.EditOptions {
	var o desk.EditOptions
	command.Flags().BoolVar(&o.DryRun, "dry-run", false, "show the changes, and make none")
	command.Flags().BoolVar(&o.Force, "force", false, "save routes that fail the check; their partners' files are held")
	return &o
}

// forcible adds the way round a failed check to its error.
func forcible(changes []lookup.Change, err error) ([]lookup.Change, error) {
	if unfit, ok := errors.AsType[*desk.UnfitError](err); ok {
		err = errors.Join(unfit.Problems, errors.New("nothing was saved; mend that, or add --force"))
	}
	return changes, err
}

func (a *app) printChanges(changes []lookup.Change, dryRun bool) (err error) {
	for _, change := range changes {
		route, verb, details := change.Route(), change.Action(), ""
		if change.Old != nil && change.New != nil {
			for _, d := range change.Differences() {
				details += fmt.Sprintf("\n  %s: %q -> %q", d.Column, d.Old, d.New)
			}
		}
		if a.json {
			err = cmp.Or(err, a.out.object(struct {
				Action string `json:"action"`
				lookup.Change
			}{verb, change}))
		} else {
			a.out.line("%s %s %s%s", verb, route.Flow, route.Label(), details)
		}
	}
	switch {
	case a.json:
	case len(changes) == 0:
		a.out.line("Nothing to change.")
	case dryRun:
		a.out.line("That was a dry run: nothing was saved.")
	}
	return err
}

func (a *app) routesSetCommand() *cobra.Command {
	command := a.reporting(&cobra.Command{
		Use:   "set FLOW PARTNER",
		Short: "Add a route, or change some of its columns",
		Long: `Add a route, or change the columns that are given. An empty column leaves the
flow's own choice. PARTNER '*' serves every partner that has no rows.`,
		Example: `  chute routes set cards INITECH
  chute routes set cards ACME --name review --condition 'amount >= 1000' --queue risk.review
  chute routes set cards XYZ --vars '{"fee_rate": 0.029}'
  chute routes set cards GLOBEX --enabled=false`,
		Args: arguments("FLOW", "PARTNER"),
	})
	flags := command.Flags()
	flags.String("name", lookup.DefaultName, "which of the partner's routes")
	flags.String("condition", "", "a `formula`; the route takes the records for which it is true")
	flags.String("mapping", "", "a mapping's `name`")
	flags.String("target-schema", "", "the `name` of the schema that writes the messages")
	flags.String("queue", "", "the queue's `name`, which can use {partner} and the like")
	flags.String("destination", "", "a destination's `name`, instead of a queue")
	flags.String("vars", "", "a `JSON` object of values for the mapping")
	flags.Bool("enabled", true, "whether the route is used")
	flags.String("source-schema", "", "the `name` of the schema that reads the partner's files")
	o := addEditFlags(command)
	command.RunE = a.withDatabase(project.Load, func(ctx context.Context, s desk.Desk, args []string) error {
		if strings.TrimSpace(args[1]) == "" {
			return usageError("PARTNER is empty")
		}
		columns := map[string]string{"flow": args[0], "partner_id": args[1]}
		for _, column := range lookup.Columns {
			if flag := flags.Lookup(strings.ReplaceAll(column, "_", "-")); flag != nil && flag.Changed {
				columns[column] = flag.Value.String()
			}
		}
		o.Author = author()
		changes, err := forcible(s.SetRoute(ctx, columns, *o))
		if err != nil {
			return err
		}
		return a.printChanges(changes, o.DryRun)
	})
	return command
}

func (a *app) routesDeleteCommand() *cobra.Command {
	var name string
	command := a.reporting(&cobra.Command{
		Use: "delete FLOW PARTNER", Short: "Delete one route", Args: arguments("FLOW", "PARTNER"),
		RunE: a.withDatabase(project.LoadStores, func(ctx context.Context, s desk.Desk, args []string) error {
			changes, err := s.DeleteRoute(ctx, lookup.Route{Flow: args[0], Partner: args[1], Name: name}, author())
			if err != nil {
				return err
			}
			return a.printChanges(changes, false)
		}),
	})
	command.Flags().StringVar(&name, "name", lookup.DefaultName, "which of the partner's routes")
	return command
}

func (a *app) routesImportCommand() *cobra.Command {
	command := a.reporting(&cobra.Command{
		Use:   "import FILE",
		Short: "Add and change routes from a CSV file, all or none",
		Long: `Add and change routes from a CSV file, in one transaction. Its header names
columns of the table; flow and partner_id are needed. A column that the file
lacks stays as it is. FILE is looked for here, and then in the project folder.`,
		Example: "  chute routes import routes.csv\n  chute routes import routes.csv --prune --dry-run",
		Args:    arguments("FILE"),
	})
	o := addEditFlags(command)
	command.Flags().BoolVar(&o.Prune, "prune", false, "also delete every route that the file lacks")
	command.RunE = a.withDatabase(project.Load, func(ctx context.Context, s desk.Desk, args []string) error {
		o.Author = author()
		changes, err := forcible(s.ImportRoutes(ctx, a.findFile(args[0]), *o))
		if err != nil {
			return err
		}
		return a.printChanges(changes, o.DryRun)
	})
	return command
}

func (a *app) routesExportCommand() *cobra.Command {
	return &cobra.Command{
		Use: "export", Short: "Print the routes as CSV that import reads", Example: "  chute routes export > routes.csv", Args: arguments(),
		RunE: a.withDatabase(project.LoadStores, func(ctx context.Context, s desk.Desk, _ []string) error {
			routes, err := s.DB.Routes.List(ctx)
			if err != nil {
				return err
			}
			rows := [][]string{lookup.Columns}
			for _, route := range routes {
				var row []string
				for _, value := range route.Values() {
					cell := fmt.Sprint(value)
					// A spreadsheet would run this. A space makes it text, and import drops the space.
					if strings.IndexAny(cell, "=+-@") == 0 {
						cell = " " + cell
					}
					row = append(row, cell)
				}
				rows = append(rows, row)
			}
			return csv.NewWriter(a.out).WriteAll(rows)
		}),
	}
}
