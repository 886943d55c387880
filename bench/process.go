package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// inherited is all that a program gets of our environment: a CHUTE_DATABASE_URL
// or a GOGC there must neither redirect nor tune a contestant.
var inherited = []string{"PATH", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "SYSTEMROOT"}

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
	name, log string
	lifeline  io.Closer
	ended     chan struct{}
	usage     usage // once ended
	err       error // once ended
}

// start runs c until it ends, or the trial does.
func (t *trial) start(c command) (*process, error) {
	p := &process{name: c.program, log: t.path(c.program + ".log"), ended: make(chan struct{})}
	report := t.path(c.program + ".usage")
	launcher := exec.Command(t.programs["launch"], append([]string{report, t.programs[c.program]}, c.args...)...)
	launcher.Dir, launcher.Env = t.dir, append([]string{"HOME=" + t.dir, "TMPDIR=" + t.dir}, c.env...)
	for _, name := range inherited {
		if value, ok := os.LookupEnv(name); ok {
			launcher.Env = append(launcher.Env, name+"="+value)
		}
	}
	log, err := os.Create(p.log)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	if launcher.Stdout, launcher.Stderr = log, log; c.stdout != "" {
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
	if err := launcher.Start(); err != nil {
		return nil, err
	}
	go func() {
		defer close(p.ended)
		if p.err = launcher.Wait(); p.err == nil {
			p.usage, p.err = readUsage(report)
		}
	}()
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
	case <-p.ended:
		return p.stop()
	case <-ctx.Done():
		return usage{}, p.explain(context.Cause(ctx))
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
	if <-p.ended; p.err != nil {
		return usage{}, p.explain(p.err)
	}
	return p.usage, nil
}

// until polls until done says so. It fails if the program ends or the time runs out first.
func (p *process) until(ctx context.Context, every time.Duration, done func() (bool, error)) error {
	for {
		if ok, err := done(); ok && err == nil {
			return nil
		} else if err != nil && ctx.Err() == nil {
			return err
		}
		select {
		case <-time.After(every):
		case <-p.ended:
			return p.explain(errors.New("ended early"))
		case <-ctx.Done():
			return p.explain(context.Cause(ctx))
		}
	}
}

// explain adds the program's last words to err.
func (p *process) explain(err error) error {
	const lastWords = 300
	log, _ := os.ReadFile(p.log)
	if log = bytes.TrimSpace(log); len(log) == 0 {
		return fmt.Errorf("%s: %w", p.name, err)
	}
	tail := strings.ToValidUTF8(string(log[max(0, len(log)-lastWords):]), "")
	return fmt.Errorf("%s: %w; %s ends: %s", p.name, err, filepath.Base(p.log), tail)
}
