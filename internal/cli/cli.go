// Package cli is chute's command line.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/internal/convert"
	"github.com/chute/chute/internal/daemon"
	"github.com/chute/chute/internal/desk"
	"github.com/chute/chute/internal/project"
	"github.com/chute/chute/record"
)

// The exit codes. Those above exitUsage are convert's alone.
const (
	exitFailure = 1
	exitUsage   = 2
	exitLimit   = 5
	exitBadMode = 16
	exitInvalid = 34
)

// exitError is an error with an exit code of its own. Without an err, all has been said already.
type exitError struct {
	code int
	err  error
}

func (e *exitError) Error() string { return fmt.Sprint(e.err) }

func usageError(format string, args ...any) error {
	return &exitError{exitUsage, fmt.Errorf(format, args...)}
}

// withCode gives an error an exit code, unless it has one or is a mistake in the arguments.
func withCode(err error, code int) error {
	if _, hasCode := errors.AsType[*exitError](err); hasCode || err == nil {
		return err
	}
	if usage, ok := errors.AsType[*convert.UsageError](err); ok {
		return &exitError{exitUsage, usage.Err}
	}
	return &exitError{code, err}
}

var errReported = &exitError{code: exitFailure}

// app is what every command shares.
type app struct {
	dir      string
	json     bool
	out      *output
	errOut   io.Writer
	accepted bool // the command line was understood
}

// Main runs a command line, and returns its exit code.
func Main(args []string) int {
	a := &app{out: newOutput(os.Stdout), errOut: os.Stderr}
	daemon.Version = version()
	root := a.root()
	root.SetArgs(args)
	command, err := root.ExecuteC()
	if flushErr := a.out.Flush(); err == nil {
		err = flushErr
	}
	if err == nil {
		return 0
	}
	if !a.accepted {
		// Cobra indents its suggestions with tabs, which would be shown as \t.
		message := strings.ReplaceAll(strings.TrimSpace(err.Error()), "\t", "  ")
		fmt.Fprintf(a.errOut, "chute: %s\nSee: %s --help\n", record.SafeLines(message), command.CommandPath())
		return exitUsage
	}
	exit, _ := errors.AsType[*exitError](withCode(err, exitFailure))
	for _, one := range definition.Split(exit.err) {
		fmt.Fprintln(a.errOut, "chute:", record.SafeLines(one.Error()))
	}
	return exit.code
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "chute",
		Short: "Turn the files that partners drop into messages on queues: whole, once and in order",
		Long: `chute turns the files that partners drop in folders into messages on NATS queues,
each partner by its own rules, which are kept in a database table.
A file arrives whole, once and in order, or not at all.

New here? Run "chute demo", then "chute init myproject".`,
		Version:          version(),
		SilenceErrors:    true,
		SilenceUsage:     true,
		PersistentPreRun: func(*cobra.Command, []string) { a.accepted = true },
	}
	root.SetVersionTemplate("chute {{.Version}}\n")
	root.PersistentFlags().StringVarP(&a.dir, "project", "C", ".", "the project's `folder`")
	cobra.EnableCommandSorting = false
	for _, part := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Start:", []*cobra.Command{a.demoCommand(), a.initCommand(), a.runCommand()}},
		{"See what happened, and act on it:", []*cobra.Command{a.runsCommand(), a.alertsCommand(), a.tailCommand(), a.consoleCommand(), a.natsCommand()}},
		{"Change a project:", []*cobra.Command{a.routesCommand(), a.checkCommand(), a.tryCommand(), a.testCommand(), a.diffCommand(), a.jsonSchemaCommand()}},
		{"Work on one file:", []*cobra.Command{a.convertCommand(), a.validateCommand(), a.inferCommand()}},
		{"Look after the stores:", []*cobra.Command{a.daemonsCommand(), a.pruneCommand(), a.keysCommand(), a.databaseCommand()}},
	} {
		root.AddGroup(&cobra.Group{ID: part.title, Title: part.title})
		for _, command := range part.commands {
			command.GroupID = part.title
			root.AddCommand(command)
		}
	}
	root.AddCommand(a.versionCommand())
	a.complete(root)
	return root
}

// group is a command that only has others below it.
func group(name, short, long string, below ...*cobra.Command) *cobra.Command {
	command := &cobra.Command{
		Use: name, Short: short, Long: long,
		Args: subcommand,
		Run:  func(*cobra.Command, []string) {}, // without it, cobra would not look at Args
	}
	command.AddCommand(below...)
	return command
}

// subcommand refuses whatever is given to a group, as it is none of its commands.
func subcommand(command *cobra.Command, args []string) error {
	var names []string
	for _, one := range command.Commands() {
		if one.IsAvailableCommand() {
			names = append(names, one.Name())
		}
	}
	if len(args) == 0 {
		return fmt.Errorf("%s needs a command; %s", command.Name(), definition.Hint("", names))
	}
	return definition.Unknown("command", args[0], names)
}

// arguments wants exactly the named arguments.
func arguments(names ...string) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		switch {
		case len(args) < len(names):
			return fmt.Errorf("%s needs %s", command.Name(), strings.Join(names, " and "))
		case len(args) > len(names):
			return fmt.Errorf("%s does not expect %q", command.Name(), args[len(names)])
		}
		return nil
	}
}

// reporting gives a command the --json flag.
func (a *app) reporting(command *cobra.Command) *cobra.Command {
	command.Flags().BoolVar(&a.json, "json", false, "print JSON, one object a line")
	return command
}

// action is a command's RunE.
type action = func(*cobra.Command, []string) error

// interruptible gives do a context that SIGINT and SIGTERM end. A second signal ends the process.
func interruptible(do func(ctx context.Context, args []string) error) action {
	return func(_ *cobra.Command, args []string) error {
		ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		context.AfterFunc(ctx, stop)
		return do(ctx, args)
	}
}

// A loader is project.Load, or project.LoadStores for a command that must work while a definition is broken.
type loader func(dir string) (*project.Project, error)

func (a *app) withProject(load loader, do func(ctx context.Context, p *project.Project, args []string) error) action {
	return interruptible(func(ctx context.Context, args []string) error {
		p, err := load(a.dir)
		if err != nil {
			return err
		}
		return do(ctx, p, args)
	})
}

func (a *app) withDatabase(load loader, do func(ctx context.Context, s desk.Desk, args []string) error) action {
	return a.withProject(load, func(ctx context.Context, p *project.Project, args []string) error {
		db, err := p.OpenDatabase(ctx)
		if err != nil {
			return err
		}
		defer db.Close()
		return do(ctx, desk.Desk{Project: p, DB: db}, args)
	})
}

// warnings is the log of a command that reports for itself.
func (a *app) warnings() *slog.Logger {
	return slog.New(slog.NewTextHandler(a.errOut, &slog.HandlerOptions{Level: slog.LevelWarn}))
}

// fromEnvironment is a flag's default.
func fromEnvironment(name, otherwise string) string { return cmp.Or(os.Getenv(name), otherwise) }

func (a *app) findFile(path string) string { return convert.FindFile(a.dir, path) }
