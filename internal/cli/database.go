package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/chute/chute/internal/daemon"
	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/internal/project"
	"github.com/chute/chute/internal/restore"
	"github.com/chute/chute/sqldb"
)

func (a *app) databaseCommand() *cobra.Command {
	return group("database", "Back up, restore and move the ledger and routes", "",
		a.backupCommand(), a.restoreCommand(), a.recoverCommand(), a.moveCommand())
}

// withSQLite runs do on a project whose database is SQLite, and otherwise names PostgreSQL's own tool.
func (a *app) withSQLite(tool string, do func(ctx context.Context, p *project.Project, file string) error) action {
	return a.withProject(project.LoadStores, func(ctx context.Context, p *project.Project, args []string) error {
		if p.Database.Dialect != sqldb.SQLite {
			return fmt.Errorf("this command is for SQLite, and the project's database is %s; use %s", p.Database, tool)
		}
		return do(ctx, p, args[0])
	})
}

func (a *app) backupCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "backup FILE",
		Short: "Copy a SQLite database to a new file, even while the daemon runs",
		Long: `Copy the project's SQLite database, as it is at one moment, to a new file that
only its owner can read. The daemon goes on meanwhile. Copy the archive after it.
For PostgreSQL, use pg_dump.`,
		Args: arguments("FILE"),
		RunE: a.withSQLite("pg_dump", func(ctx context.Context, p *project.Project, file string) error {
			err := restore.Backup(ctx, p.Database, file)
			if err == nil {
				a.out.line("backed up the ledger and routes to %s; now copy the archive, %s", file, p.ArchiveDir)
			}
			return err
		}),
	}
}

func (a *app) restoreCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "restore FILE",
		Short: "Put a backup in the place of a SQLite database",
		Long: `Check a backup, and make it the project's SQLite database. The one that was there
is kept under another name. The daemon must be stopped, and sends nothing until
"chute database recover" has dealt with what happened since the backup.
For PostgreSQL, use pg_restore.`,
		Args: arguments("FILE"),
		RunE: a.withSQLite("pg_restore", func(ctx context.Context, p *project.Project, file string) error {
			release, err := daemon.Exclude(ctx, p.Stores)
			if err != nil {
				return err
			}
			defer release()
			setAside, err := restore.Restore(ctx, a.findFile(file), p.Database)
			if setAside != "" {
				a.out.line("the database that was there is now %s", setAside)
			}
			if err == nil {
				a.out.line("restored %s; see what has happened since with: chute database recover", p.Database)
			}
			return err
		}),
	}
}

func (a *app) moveCommand() *cobra.Command {
	var from string
	command := a.reporting(&cobra.Command{
		Use:   "move",
		Short: "Move a project from SQLite to PostgreSQL",
		Long: `Copy the runs, claims, routes and all else that chute keeps, from a SQLite file to
the empty PostgreSQL database that the project now names. It is one transaction,
and is read back before it is committed. The daemon must be stopped.
Afterwards chute refuses the SQLite file.`,
		Example: "  CHUTE_DATABASE_URL=postgres://chute@db.example.com/chute chute database move",
		Args:    arguments(),
	})
	command.Flags().StringVar(&from, "from", "", "the SQLite `file`, if it is not chute.db in data_dir")
	command.RunE = a.withProject(project.LoadStores, func(ctx context.Context, p *project.Project, _ []string) error {
		if p.Database.Dialect != sqldb.Postgres {
			return errors.New("the project's database is SQLite; first name the PostgreSQL one in chute.yaml, as database, or in CHUTE_DATABASE_URL")
		}
		old := p.Stores
		var err error
		if from != "" {
			from = a.findFile(from)
		}
		if old.Database, err = sqldb.ParseAddress("sqlite:"+cmp.Or(from, filepath.Join(p.DataDir, "chute.db")), ""); err != nil {
			return err
		}
		if _, err := os.Stat(old.Database.String()); err != nil {
			return fmt.Errorf("there is nothing to move: %w; name the SQLite file with --from", err)
		}
		return a.move(ctx, old, p.Stores)
	})
	return command
}

func (a *app) move(ctx context.Context, from, to project.Stores) error {
	release, err := daemon.Exclude(ctx, from)
	if err != nil {
		return err
	}
	defer release()
	source, err := from.OpenDatabase(ctx)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := to.OpenDatabase(ctx)
	if err != nil {
		return err
	}
	defer target.Close()
	working, err := source.Ledger.Unfinished(ctx, ledger.Working)
	if err != nil {
		return err
	}
	moved, err := restore.Move(ctx, source.DB, target.DB)
	if err != nil {
		return err
	}
	if a.json {
		return a.out.object(moved)
	}
	var rows int64
	for _, n := range moved.Rows {
		rows += n
	}
	a.out.line("moved %s and %s to %s, and read back all %s", count(moved.Rows["chute_runs"], "run"),
		count(moved.Rows["partner_routes"], "route"), to.Database, count(rows, "row"))
	if len(moved.Left) > 0 {
		a.out.line("left in %s, as they are not chute's own: %s", from.Database, strings.Join(moved.Left, ", "))
	}
	if working > 0 {
		a.out.line("unfinished: %s. If NATS is to change too, first finish with the old one: chute run --once", count(working, "run"))
	}
	return nil
}
