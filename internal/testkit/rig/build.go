// Package rig builds and runs real programs on loopback, for the benchmark and the torture.
package rig

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
)

// Packages to build.
const (
	Module     = "github.com/chute/chute"
	Chute      = Module + "/cmd/chute"
	NATSServer = "github.com/nats-io/nats-server/v2"
)

// Build puts programs in dir. args are the flags and packages of go build.
func Build(ctx context.Context, dir string, args ...string) error {
	args = append([]string{"build", "-o", dir + string(filepath.Separator)}, args...)
	if output, err := exec.CommandContext(ctx, "go", args...).CombinedOutput(); err != nil {
		return fmt.Errorf("go build, which must run inside chute's repository: %w\n%s", err, output)
	}
	return nil
}
