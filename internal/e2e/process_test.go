//go:build unix

package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// process is a program that ends with the test, at the latest.
type process struct {
	t        testing.TB
	command  *exec.Cmd
	out, log capture
	ended    chan struct{}
}

type capture struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (c *capture) Write(data []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.text.Write(data)
}

func (c *capture) String() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.text.String()
}

func spawn(t testing.TB, command *exec.Cmd) *process {
	t.Helper()
	p := &process{t: t, command: command, ended: make(chan struct{})}
	command.Stdout, command.Stderr = &p.out, &p.log
	check(t, command.Start())
	go func() {
		_ = command.Wait() // wait gives the exit code
		close(p.ended)
	}()
	t.Cleanup(func() {
		lived := !p.hasEnded()
		p.kill()
		log := p.log.String()
		if strings.Contains(log, "DATA RACE") || strings.Contains(log, "\ngoroutine ") {
			t.Errorf("%s broke:\n%s", command, log)
		} else if t.Failed() && lived {
			t.Logf("the log of %s ends:\n%s", command, log[max(0, len(log)-1500):])
		}
	})
	return p
}

func (p *process) hasEnded() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}

func (p *process) signal(signal syscall.Signal) {
	p.t.Helper()
	check(p.t, p.command.Process.Signal(signal))
}

// kill is kill -9, and returns once the process is gone.
func (p *process) kill() {
	_ = p.command.Process.Kill() // it may have ended
	<-p.ended
}

// exits waits for the end, and wants the given exit code.
func (p *process) exits(want int) *process {
	p.t.Helper()
	select {
	case <-p.ended:
	case <-time.After(patience):
		p.t.Fatalf("%s does not end", p.command)
	}
	if code := p.command.ProcessState.ExitCode(); code != want {
		p.t.Fatalf("%s exited with %d, want %d:\n%s%s", p.command, code, want, &p.out, &p.log)
	}
	return p
}

// chute starts a command in the project.
func (p *project) chute(args ...string) *process {
	p.Helper()
	command := exec.Command(chuteBinary, args...)
	command.Dir, command.SysProcAttr = p.dir, &syscall.SysProcAttr{Credential: p.user}
	command.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "CHUTE_") })
	command.Env = append(command.Env, "GORACE=atexit_sleep_ms=0", "CHUTE_LOG_FORMAT=json", "CHUTE_CONSOLE_LISTEN=off", "CHUTE_DATABASE_URL="+p.database)
	if p.nats == embedded {
		command.Env = append(command.Env, "CHUTE_NATS_LISTEN=127.0.0.1:0")
	} else {
		command.Env = append(command.Env, "CHUTE_NATS_URL="+p.nats)
	}
	command.Env = append(command.Env, p.env...)
	return spawn(p.T, command)
}

// must runs a command that has to succeed, and returns its output.
func (p *project) must(args ...string) string {
	p.Helper()
	return p.chute(args...).exits(0).out.String()
}

// fails runs a command that has to exit with 1, and returns all that it said.
func (p *project) fails(args ...string) string {
	p.Helper()
	ended := p.chute(args...).exits(1)
	return ended.out.String() + ended.log.String()
}

// once is chute run --once, which has to exit with the given code. It returns the log.
func (p *project) once(code int) string {
	p.Helper()
	return p.chute("run", "--once").exits(code).log.String()
}

// daemon is a running chute run.
type daemon struct {
	*process
	awaited map[int]bool // lines of the log
}

// launch starts the daemon, and does not wait for it.
func (p *project) launch() *daemon {
	p.Helper()
	p.running = &daemon{process: p.chute("run"), awaited: map[int]bool{}}
	return p.running
}

// start returns once the daemon is ready.
func (p *project) start() *daemon {
	p.Helper()
	d := p.launch()
	d.await("ready")
	return d
}

// await waits for a line of the log whose message begins as given, which has
// all the parts, and which no earlier call returned.
func (d *daemon) await(message string, parts ...string) (event map[string]any) {
	d.t.Helper()
	parts = append(parts, `"msg":"`+message, "}\n")
	eventually(d.t, fmt.Sprintf("a log line with %q", parts), func() bool {
		ended := d.hasEnded()
		for i, line := range strings.SplitAfter(d.log.String(), "\n") {
			if !d.awaited[i] && !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(line, part) }) {
				d.awaited[i] = true
				check(d.t, json.Unmarshal([]byte(line), &event))
				return true
			}
		}
		if ended {
			d.t.Fatalf("the daemon ended without logging %q:\n%s", parts, &d.log)
		}
		return false
	})
	return event
}

// stop is SIGTERM, after which the daemon has to exit with 0.
func (d *daemon) stop() {
	d.t.Helper()
	d.signal(syscall.SIGTERM)
	d.exits(0)
}
