package rig

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// inherited is all that a program gets of our environment: a CHUTE_DATABASE_URL
// or a GOGC there must neither redirect nor tune it.
var inherited = []string{"PATH", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "SYSTEMROOT"}

// Command prepares a program to run in dir, which is also its home.
// On Linux it does not outlive its parent, however that dies.
func Command(dir string, env []string, program string, args ...string) *exec.Cmd {
	command := exec.Command(program, args...)
	command.SysProcAttr = tiedToParent()
	command.Dir, command.Env = dir, append([]string{"HOME=" + dir, "TMPDIR=" + dir}, env...)
	for _, name := range inherited {
		if value, ok := os.LookupEnv(name); ok {
			command.Env = append(command.Env, name+"="+value)
		}
	}
	return command
}

// Output runs a command to its end, and returns what it printed.
func Output(command *exec.Cmd) ([]byte, error) {
	output, err := command.Output()
	if failure, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%s: %w: %s", command, err, bytes.TrimSpace(failure.Stderr))
	}
	return output, err
}

// Process is a child.
type Process struct {
	Log   string
	Ended <-chan struct{}

	command *exec.Cmd
	err     error // once ended
}

// Start adds the command's output to the file log, unless it already has a place.
func Start(command *exec.Cmd, log string) (*Process, error) {
	file, err := os.OpenFile(log, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if command.Stderr = file; command.Stdout == nil {
		command.Stdout = file
	}
	if err := command.Start(); err != nil {
		return nil, err
	}
	ended := make(chan struct{})
	p := &Process{Log: log, Ended: ended, command: command}
	go func() {
		defer close(ended)
		p.err = command.Wait()
	}()
	return p, nil
}

// Wait returns how the program ended, with its last words if it failed.
func (p *Process) Wait() error {
	if <-p.Ended; p.err != nil {
		return p.Explain(p.err)
	}
	return nil
}

// CPU waits for the end, and returns the processor time used.
func (p *Process) CPU() time.Duration {
	<-p.Ended
	return p.command.ProcessState.UserTime() + p.command.ProcessState.SystemTime()
}

// Kill returns once the program is dead, and reports whether it was alive.
func (p *Process) Kill() bool {
	err := p.command.Process.Kill()
	<-p.Ended
	return err == nil
}

// Stop asks the program to end, and kills it if that takes longer than grace.
func (p *Process) Stop(grace time.Duration) error {
	_ = p.command.Process.Signal(syscall.SIGTERM) // if it has ended, Wait says how
	defer time.AfterFunc(grace, func() { p.Kill() }).Stop()
	return p.Wait()
}

// Until polls until done says so. It fails if the program ends or the time runs out first.
func (p *Process) Until(ctx context.Context, every time.Duration, done func() (bool, error)) error {
	for {
		if ok, err := done(); ok && err == nil {
			return nil
		} else if err != nil && ctx.Err() == nil {
			return err
		}
		select {
		case <-time.After(every):
		case <-p.Ended:
			return p.Explain(errors.New("ended early"))
		case <-ctx.Done():
			return p.Explain(context.Cause(ctx))
		}
	}
}

// Explain adds the program's last words to err.
func (p *Process) Explain(err error) error {
	const lastWords = 300
	log, _ := os.ReadFile(p.Log)
	file := filepath.Base(p.Log)
	name := strings.TrimSuffix(file, filepath.Ext(file))
	if log = bytes.TrimSpace(log); len(log) == 0 {
		return fmt.Errorf("%s: %w", name, err)
	}
	tail := strings.ToValidUTF8(string(log[max(0, len(log)-lastWords):]), "")
	return fmt.Errorf("%s: %w; %s ends: %s", name, err, file, tail)
}

// Logs reports whether the program's log has some text.
func (p *Process) Logs(text string) (bool, error) {
	log, err := os.ReadFile(p.Log)
	return bytes.Contains(log, []byte(text)), err
}

// AwaitLog waits until it has.
func (p *Process) AwaitLog(ctx context.Context, text string) error {
	return p.Until(ctx, 50*time.Millisecond, func() (bool, error) { return p.Logs(text) })
}
