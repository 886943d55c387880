package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/internal/archive"
	"github.com/chute/chute/internal/keys"
	"github.com/chute/chute/internal/project"
)

func (a *app) keysCommand() *cobra.Command {
	return group("keys", "Make and rotate the keys that encrypt the archive", "",
		a.keysNewCommand(), a.keysAddCommand(), a.keysListCommand(), a.keysRotateCommand(), a.keysAbandonCommand())
}

// withKeyFile runs do on the file that is named, or else on the project's.
func (a *app) withKeyFile(do func(path string) error) action {
	return func(_ *cobra.Command, args []string) error {
		if len(args) > 0 {
			return do(args[0])
		}
		p, err := project.LoadStores(a.dir)
		if err != nil {
			return err
		}
		if p.KeyFile == "" {
			return errors.New("the project names no key file; add this to chute.yaml: archive: {key_file: archive.key}")
		}
		return do(p.KeyFile)
	}
}

func (a *app) withArchive(do func(ctx context.Context, files *archive.Archive, args []string) error) action {
	return a.withProject(project.LoadStores, func(ctx context.Context, p *project.Project, args []string) error {
		return do(ctx, p.Archive(), args)
	})
}

func (a *app) keysNewCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "new [FILE]",
		Short: "Make a key file, by default the one that archive.key_file names",
		Args:  cobra.MaximumNArgs(1),
		RunE: a.withKeyFile(func(path string) error {
			key, err := keys.Create(path)
			if err == nil {
				a.out.line("Made key %s in %s.", key.ID, path)
				a.out.line("Keep a copy apart from the archive's backups. Without it nobody can read the archive.")
			}
			return err
		}),
	}
}

func (a *app) keysAddCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "add [FILE]",
		Short: "Add a new key to a key file; nothing uses it until: chute keys rotate",
		Args:  cobra.MaximumNArgs(1),
		RunE: a.withKeyFile(func(path string) error {
			key, err := keys.Add(path)
			if err == nil {
				a.out.line("Added key %s to %s.", key.ID, path)
				a.out.line("Renew your copy, give the file to every daemon, and then run: chute keys rotate")
			}
			return err
		}),
	}
}

func (a *app) keysListCommand() *cobra.Command {
	return a.reporting(&cobra.Command{
		Use:   "list",
		Short: "Show how much of the archive needs each key, and how much is not encrypted",
		Args:  arguments(),
		RunE: a.withArchive(func(ctx context.Context, files *archive.Archive, _ []string) error {
			uses, err := files.Uses(ctx)
			if err != nil {
				return err
			}
			if a.json {
				return printObjects(a.out, uses)
			}
			t := a.out.table(0)
			t.row("KEY", "FILES", "SIZE", "STATE")
			for _, use := range uses {
				t.row(use.Key, use.Files, definition.Size(use.Bytes), stateOfKey(use))
			}
			return t.Flush()
		}),
	})
}

func stateOfKey(use archive.Use) string {
	switch {
	case use.Key == archive.Plain:
		return "not encrypted"
	case use.Key == archive.Unknown:
		return "damaged, or not written by chute"
	case use.Lost && !use.InKeyFile:
		return "given up for lost"
	case !use.InKeyFile:
		return "MISSING from the key file"
	case use.Current:
		return "encrypts new files"
	case use.Needed || use.Files > 0:
		return "needed until: chute keys rotate"
	}
	return "not in use"
}

func (a *app) keysRotateCommand() *cobra.Command {
	return a.reporting(&cobra.Command{
		Use:   "rotate",
		Short: "Encrypt the whole archive with the key file's last key",
		Long: `Make the key file's last key the one that every daemon encrypts with, and encrypt with it
all that has another key or none. Daemons may go on working. If it is interrupted, run it again.`,
		Args: arguments(),
		RunE: a.withArchive(func(ctx context.Context, files *archive.Archive, _ []string) error {
			done, err := files.Rotate(ctx)
			if err != nil && done.Key != "" {
				return fmt.Errorf("%w\nstopped after %s; go on with: chute keys rotate", err, count(done.Files, "file"))
			} else if err != nil {
				return err
			}
			if a.json {
				err = a.out.object(done)
			} else {
				a.showRotation(done)
			}
			if err == nil && len(done.Problems) > 0 {
				return errReported
			}
			return err
		}),
	})
}

func (a *app) showRotation(done archive.Rotation) {
	a.out.line("Encrypted %s (%s) with key %s.", count(done.Files, "file"), definition.Size(done.Bytes), done.Key)
	for _, problem := range done.Problems {
		a.out.line("Left as it was: %s", problem)
	}
	for _, id := range done.Retired {
		a.out.line("Key %s can leave the key file. Keep it for as long as backups from before now.", id)
	}
}

func (a *app) keysAbandonCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "abandon KEY",
		Short: "Give a key up for lost, so that daemons start without it and fail the runs that need it",
		Args:  arguments("KEY"),
		RunE: a.withArchive(func(ctx context.Context, files *archive.Archive, args []string) error {
			err := files.Abandon(ctx, args[0])
			if err == nil {
				a.out.line("Key %s is given up for lost. No file was removed: if it turns up, add it to the key file.", args[0])
			}
			return err
		}),
	}
}
