package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/examples"
	"github.com/chute/chute/internal/desk"
	"github.com/chute/chute/internal/editor"
	"github.com/chute/chute/internal/project"
)

// What an example needs before its samples are dropped, and what shows their effect.
var (
	firstSteps = map[string]string{"orders": `  chute convert orders.csv sqlite:shop.db#Orders --from orders --key OrderID
  chute try samples/changes.csv`}
	lastSteps = map[string]string{"cards": "\nOne sample is meant to fail and one to be held, to show what that looks like.", "orders": `  chute convert sqlite:shop.db#Orders - --to csv
  chute convert sqlite:shop.db#order_errors - --to csv`}
)

var gitFiles = map[string]string{
	".gitignore":     "# Partners' data and keys stay out of git.\n/.chute/\n/inbox/\n/outbox/\n*.key\n",
	".gitattributes": "# Tests compare byte for byte.\ntests/** -text\n",
}

func (a *app) initCommand() *cobra.Command {
	var example string
	command := &cobra.Command{
		Use:     "init [DIR]",
		Short:   "Write a project that works as it stands",
		Long:    "Write an example project into DIR, or the project folder, with a test and with\nJSON Schemas for editors, and import its routes. No file is overwritten.",
		Example: "  chute init myproject\n  chute init myproject --example mainframe",
		Args:    cobra.MaximumNArgs(1),
		RunE: interruptible(func(ctx context.Context, args []string) error {
			dir := a.dir
			if len(args) == 1 {
				if dir = args[0]; !filepath.IsAbs(dir) {
					dir = filepath.Join(a.dir, dir)
				}
			}
			routes, err := writeExample(ctx, example, dir)
			if err != nil {
				return err
			}
			imported := ""
			if routes > 0 {
				imported = ", and imported " + count(routes, "route")
			}
			a.out.line("Wrote the %s example to %s%s. Next:\n", example, dir, imported)
			if dir != "." {
				a.out.line("  cd %s", dir)
			}
			if first, ok := firstSteps[example]; ok {
				a.out.line("%s", first)
			}
			a.out.line("  cp samples/* inbox/\n  chute run --once\n  chute runs list")
			if p, err := project.Load(dir); err == nil && p.UsesQueues() {
				a.out.line("  chute tail")
			}
			if last, ok := lastSteps[example]; ok {
				a.out.line("%s", last)
			}
			return nil
		}),
	}
	command.Flags().StringVar(&example, "example", "cards", "the example to write: "+strings.Join(exampleNames(), ", "))
	return command
}

func exampleNames() (names []string) {
	folders, _ := examples.Files.ReadDir(".") // they are in the binary
	for _, folder := range folders {
		names = append(names, folder.Name())
	}
	return names
}

// writeExample returns how many routes it imported.
func writeExample(ctx context.Context, name, dir string) (int, error) {
	if !slices.Contains(exampleNames(), name) {
		return 0, &exitError{exitUsage, definition.Unknown("example", name, exampleNames())}
	}
	files, err := fs.Sub(examples.Files, name)
	if err != nil {
		return 0, err
	}
	err = fs.WalkDir(files, ".", func(path string, entry fs.DirEntry, err error) error {
		if _, missing := os.Lstat(filepath.Join(dir, path)); err == nil && missing == nil && !entry.IsDir() {
			return fmt.Errorf("%s is there already; name a new folder", filepath.Join(dir, path))
		}
		return err
	})
	if err == nil {
		err = os.CopyFS(dir, files)
	}
	if err != nil {
		return 0, err
	}
	for name, content := range gitFiles {
		if _, err := os.Stat(filepath.Join(dir, name)); errors.Is(err, fs.ErrNotExist) {
			if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o666); err != nil {
				return 0, err
			}
		}
	}
	if _, err := editor.Install(dir); err != nil {
		return 0, err
	}
	p, err := project.Load(dir)
	if err != nil {
		return 0, err
	}
	if err := os.MkdirAll(p.Flows[0].Triggers[0].Dir(), 0o777); err != nil {
		return 0, err
	}
	routes := filepath.Join(dir, project.RoutesFile)
	if _, err := fs.Stat(files, project.RoutesFile); errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	}
	db, err := p.OpenDatabase(ctx)
	if err != nil {
		return 0, err
	}
	defer db.Close()
	changes, err := desk.Desk{Project: p, DB: db}.ImportRoutes(ctx, routes, desk.EditOptions{Author: author()})
	return len(changes), err
}
