package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/chute/chute/internal/testkit/rig"
)

// noConsole keeps chute off its console's usual port, which may be in use.
const noConsole = "CHUTE_CONSOLE_LISTEN=off"

// command is a program to run in a trial's folder.
type command struct {
	program string // a key of lab.programs
	args    []string
	env     []string
	stdout  string // a file; by default the program's log
}

// usage is what a finished program used.
type usage struct {
	started      time.Time
	elapsed, cpu time.Duration
	peakBytes    int64 // 0 if unknown
}

// process is a program under the launcher.
type process struct {
	*rig.Process
	lifeline io.Closer
	report   string
}

// start runs c until it ends, or the trial does.
func (t *trial) start(c command) (p *process, err error) {
	p = &process{report: t.path(c.program + ".usage")}
	launcher := rig.Command(t.dir, append(c.env, noConsole), t.programs["launch"], append([]string{p.report, t.programs[c.program]}, c.args...)...)
	if c.stdout != "" {
		out, err := os.Create(c.stdout)
		if err != nil {
			return nil, err
		}
		defer out.Close()
		launcher.Stdout = out
	}
	if p.lifeline, err = launcher.StdinPipe(); err != nil {
		return nil, err
	}
	launcher.SysProcAttr = nil // it must outlive us, to stop the program
	log := t.path(c.program + ".log")
	if err := os.WriteFile(log, nil, 0o600); err != nil {
		return nil, err
	}
	if p.Process, err = rig.Start(launcher, log); err != nil {
		return nil, err
	}
	t.cleanups = append(t.cleanups, func() { _, _ = p.stop() })
	return p, nil
}

// run starts c and waits for its end.
func (t *trial) run(ctx context.Context, c command) (usage, error) {
	p, err := t.start(c)
	if err != nil {
		return usage{}, err
	}
	select {
	case <-p.Ended:
		return p.stop()
	case <-ctx.Done():
		return usage{}, p.Explain(context.Cause(ctx))
	}
}

func readUsage(report string) (u usage, err error) {
	text, err := os.ReadFile(report)
	if err != nil {
		return u, err
	}
	var started int64
	_, err = fmt.Sscan(string(text), &started, &u.elapsed, &u.cpu, &u.peakBytes)
	u.started = time.Unix(0, started)
	return u, err
}

// stop asks the program to end, if it has not, and waits until it has.
func (p *process) stop() (usage, error) {
	_ = p.lifeline.Close()
	if err := p.Wait(); err != nil {
		return usage{}, err
	}
	return readUsage(p.report)
}
