package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/chute/chute/internal/console"
	"github.com/chute/chute/internal/daemon"
	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/internal/project"
)

const defaultPatience = time.Minute

type runOptions struct {
	once          bool
	timeout       time.Duration
	level, format string
}

func (a *app) runCommand() *cobra.Command {
	var o runOptions
	command := &cobra.Command{
		Use:   "run",
		Short: "Watch the folders and deliver what arrives",
		Long: `Watch the project's folders and deliver what arrives. On a terminal, it shows
the link to its web console.

SIGTERM or Ctrl-C stops taking files and finishes those in hand; a second one
stops at once. Either way, nothing is lost or sent twice. SIGHUP reloads the
definitions, if they pass the check.

With --once, chute finishes what is there or was interrupted, and exits: with 1
if a file failed, a run is held, or something stayed out of reach.`,
		Example: "  chute run\n  chute run --once --timeout 5m",
		Args:    arguments(),
		RunE: func(command *cobra.Command, _ []string) error {
			if command.Flags().Changed("timeout") && (!o.once || o.timeout <= 0) {
				return usageError("--timeout goes with --once, and must be above zero")
			}
			return a.run(o)
		},
	}
	flags := command.Flags()
	flags.BoolVar(&o.once, "once", false, "finish what is there, then exit")
	flags.DurationVar(&o.timeout, "timeout", defaultPatience, "with --once, how long a server, folder or file may stay out of reach")
	flags.StringVar(&o.level, "log-level", fromEnvironment("CHUTE_LOG_LEVEL", "info"), "debug, info, warn or error; also CHUTE_LOG_LEVEL")
	flags.StringVar(&o.format, "log-format", fromEnvironment("CHUTE_LOG_FORMAT", "text"), "text or json; also CHUTE_LOG_FORMAT")
	return command
}

func (o runOptions) logger(to io.Writer) (*slog.Logger, error) {
	var level slog.Level
	if err := level.UnmarshalText([]byte(o.level)); err != nil {
		return nil, usageError("--log-level is debug, info, warn or error, not %q", o.level)
	}
	switch options := (&slog.HandlerOptions{Level: level}); o.format {
	case "text":
		return slog.New(slog.NewTextHandler(to, options)), nil
	case "json":
		return slog.New(slog.NewJSONHandler(to, options)), nil
	}
	return nil, usageError("--log-format is text or json, not %q", o.format)
}

func (a *app) run(o runOptions) error {
	told := watchSignals()
	stopping := told.stopping
	bar := newProgress()
	defer bar.stop()
	log, err := o.logger(bar)
	if err != nil {
		return err
	}
	p, err := project.Load(a.dir)
	if err != nil {
		return err
	}
	log.Info("starting", "version", version(), "project", p.Dir)
	if !o.once {
		return a.stay(p, log, told)
	}
	d, err := daemon.Open(stopping, p, log, o.timeout)
	if err != nil {
		return err
	}
	defer d.Close()
	bar.follow(daemonGauge(&d.Progress))
	if err := d.Once(stopping, o.timeout); stopping.Err() != nil {
		return errors.New("stopped before the end; run it again to finish")
	} else if err != nil {
		return err
	}
	return summarize(stopping, d, log)
}

// stay runs the daemon and its console until it is told to stop.
func (a *app) stay(p *project.Project, log *slog.Logger, told signals) (err error) {
	var web *console.Console
	if p.Console.Listen != project.ConsoleOff {
		if web, err = console.Listen(p.Stores, log); err != nil {
			return err
		}
		defer web.Close()
	}
	d, err := daemon.Open(told.stopping, p, log, 0)
	if err != nil {
		if told.stopping.Err() != nil {
			return nil // it was asked to stop
		}
		return err
	}
	defer d.Close()
	if web != nil {
		defer web.Close() // while the database is still open
		if err := web.Serve(d); err != nil {
			return err
		}
		// Anything but a terminal may well be a log.
		if a.out.terminal {
			fmt.Fprintln(a.out, "The console is at", web.Link())
		}
	}
	if err := a.out.Flush(); err != nil {
		return err
	}
	return d.Run(told.stopped, told.stopping.Done(), told.reload)
}

// signals is what a daemon has been told. One context ends at the first SIGTERM or SIGINT, and the other at the second.
type signals struct {
	stopping, stopped context.Context
	reload            chan struct{}
}

func watchSignals() signals {
	stopping, stop := context.WithCancel(context.Background())
	stopped, stopAtOnce := context.WithCancel(context.Background())
	arrivals, reload := make(chan os.Signal, 4), make(chan struct{}, 1)
	signal.Notify(arrivals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	go func() {
		for received := range arrivals {
			switch {
			case received == syscall.SIGHUP:
				select {
				case reload <- struct{}{}:
				default:
				}
			case stopping.Err() == nil:
				stop()
			default:
				stopAtOnce()
				signal.Reset(os.Interrupt, syscall.SIGTERM)
			}
		}
	}()
	return signals{stopping, stopped, reload}
}

func daemonGauge(p *daemon.Progress) gauge {
	return func() (string, int64, int64) {
		if read, due := p.BytesRead.Load(), p.BytesDue.Load(); read < due {
			return "reading", read, due
		}
		if sent, due := p.MessagesSent.Load(), p.MessagesDue.Load(); sent < due {
			return "sending", sent, due
		}
		return "taking ", 0, 1
	}
}

// summarize fails if a file failed just now, or any run is held.
func summarize(ctx context.Context, d *daemon.Daemon, log *slog.Logger) error {
	held, err := d.Held(ctx)
	if err != nil {
		return err
	}
	failed := d.Progress.Runs(ledger.Failed)
	log.Info("finished", "done", d.Progress.Runs(ledger.Done), "duplicate", d.Progress.Runs(ledger.Duplicate), "failed", failed, "held", held)
	var troubles []string
	if failed > 0 {
		troubles = append(troubles, count(failed, "file")+" failed")
	}
	if held > 0 {
		troubles = append(troubles, count(held, "run")+" held")
	}
	if troubles == nil {
		return nil
	}
	return fmt.Errorf("%s; see: chute runs list", strings.Join(troubles, ", "))
}
