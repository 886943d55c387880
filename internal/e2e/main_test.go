//go:build unix

package e2e

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"
)

// patience only ends a test that has already gone wrong.
const patience = 2 * time.Minute

var chuteBinary, natsBinary string

func TestMain(m *testing.M) {
	// Most of these tests wait, so more of them fit than there are cores.
	_ = flag.Set("test.parallel", "8")
	dir, err := os.MkdirTemp("", "chute-e2e-")
	if err == nil {
		defer os.RemoveAll(dir)
		err = buildPrograms(dir)
	}
	if err != nil {
		panic(err)
	}
	m.Run()
}

func buildPrograms(dir string) error {
	build := func(args ...string) error {
		if output, err := exec.Command("go", append([]string{"build", "-buildvcs=false"}, args...)...).CombinedOutput(); err != nil {
			return fmt.Errorf("%w\n%s", err, output)
		}
		return nil
	}
	if chuteBinary = os.Getenv("CHUTE_BINARY"); chuteBinary == "" {
		chuteBinary = filepath.Join(dir, "chute")
		info, _ := debug.ReadBuildInfo()
		race := slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
		if err := build(fmt.Sprint("-race=", race), "-o", chuteBinary, "../../cmd/chute"); err != nil {
			return err
		}
	}
	natsBinary = filepath.Join(dir, "nats-server")
	if err := build("-o", natsBinary, "github.com/nats-io/nats-server/v2"); err != nil {
		return err
	}
	return os.Chmod(dir, 0o755) // one test runs chute as another user
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// eventually returns once holds does.
func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	pause := time.Millisecond
	for deadline := time.Now().Add(patience); !holds(); pause = min(2*pause, 100*time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
		time.Sleep(pause)
	}
}

func wantText(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from: %s", part, text)
		}
	}
}

// wantList shows where two long lists part.
func wantList(t testing.TB, what string, got, want []string) {
	t.Helper()
	at := 0
	for at < min(len(got), len(want)) && got[at] == want[at] {
		at++
	}
	if at < max(len(got), len(want)) {
		t.Fatalf("%s has %d, want %d; from index %d it has %q, want %q",
			what, len(got), len(want), at, got[at:min(at+5, len(got))], want[at:min(at+5, len(want))])
	}
}
