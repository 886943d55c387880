//go:build linux

package deploy

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"
)

// patience only ends a test that has already gone wrong.
const patience = 2 * time.Minute

// scratch holds what several tests share.
var scratch string

func TestMain(m *testing.M) {
	var err error
	if scratch, err = os.MkdirTemp("", "chute-deploy-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(scratch)
	m.Run()
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func need(t *testing.T, programs ...string) {
	t.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			t.Skip(err)
		}
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	check(t, err)
	return string(text)
}

func command(env []string, words ...string) *exec.Cmd {
	c := exec.Command(words[0], words[1:]...)
	c.Env = append(os.Environ(), env...)
	return c
}

// output runs a command that must succeed, and returns its standard output.
func output(t *testing.T, c *exec.Cmd) string {
	t.Helper()
	var stderr bytes.Buffer
	c.Stderr = &stderr
	stdout, err := c.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", c, err, stdout, &stderr)
	}
	return string(stdout)
}

func run(t *testing.T, words ...string) string {
	t.Helper()
	return output(t, command(nil, words...))
}

// start runs a command until the test ends or stop is called, and shows its output if the test fails.
func start(t *testing.T, c *exec.Cmd) (stop func() error) {
	t.Helper()
	var log bytes.Buffer
	c.Stdout, c.Stderr = &log, &log
	check(t, c.Start())
	stop = func() error {
		_ = c.Process.Signal(syscall.SIGTERM) // it may have ended
		return c.Wait()
	}
	t.Cleanup(func() {
		if _ = stop(); t.Failed() {
			t.Logf("%s:\n%s", c, log.Bytes()[max(0, log.Len()-4000):])
		}
	})
	return stop
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func want(t *testing.T, what, got, wanted string) {
	t.Helper()
	if strings.TrimSpace(got) != strings.TrimSpace(wanted) {
		t.Errorf("%s: got\n%s\nwant\n%s", what, got, wanted)
	}
}

func wantIn(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

// chute runs a command of an installed chute, and returns its output.
type chute func(args ...string) string

func objects[T any](t *testing.T, lines string) (all []T) {
	t.Helper()
	for line := range strings.Lines(lines) {
		var one T
		check(t, json.Unmarshal([]byte(line), &one))
		all = append(all, one)
	}
	return all
}

// awaitRuns returns each file's state, once there are so many and none is working.
func (c chute) awaitRuns(t *testing.T, count int) (states map[string]string) {
	t.Helper()
	eventually(t, "the runs", func() bool {
		states = map[string]string{}
		for _, r := range objects[struct{ File, State string }](t, c("runs", "list", "--json")) {
			if states[r.File] = r.State; r.State == "working" {
				return false
			}
		}
		return len(states) >= count
	})
	return states
}
