package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/chute/chute/internal/testkit/rig"
)

// mutation switches a safeguard off, in a copy of its source.
type mutation struct {
	file, old, new string
	faults         string // that it guards against; among all the others, a short run may miss its moment
}

var mutations = map[string]mutation{
	// A writer opens a new batch without ending the one before, whose data may be late.
	"sealing": {"dynamic/queue/survey.go", "q.end.unsealed = s.latest.batch", `q.end.unsealed = ""`, "late-data"},
	// A writer goes by what it remembers, and not by what the stream has of a delivery.
	"resuming": {"dynamic/queue/survey.go", "err = s.place(ctx)", "err = nil", "kill,cut,lost-replies"},
}

// overlay writes the changed copy in dir, and returns the flag that makes go build use it.
func (m mutation) overlay(dir string) (string, error) {
	module, err := rig.Output(exec.Command("go", "list", "-m", "-f", "{{.Dir}}", rig.Module))
	if err != nil {
		return "", err
	}
	original := filepath.Join(strings.TrimSpace(string(module)), m.file)
	source, err := os.ReadFile(original)
	if err != nil {
		return "", err
	}
	if n := strings.Count(string(source), m.old); n != 1 {
		return "", fmt.Errorf("%s has %q %d times, not once; bring torture/mutant.go up to date", m.file, m.old, n)
	}
	changed, list := filepath.Join(dir, "mutant.go"), filepath.Join(dir, "overlay.json")
	replacing, err := json.Marshal(map[string]any{"Replace": map[string]string{original: changed}})
	return "-overlay=" + list, errors.Join(err,
		os.WriteFile(changed, []byte(strings.Replace(string(source), m.old, m.new, 1)), 0o600),
		os.WriteFile(list, replacing, 0o600),
	)
}
