package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/chute/chute/internal/testkit/rig"
)

// built are the programs that come from this module, by their packages.
var built = map[string]string{
	"chute":       rig.Chute,
	"converter":   rig.Module + "/bench/converter",
	"launch":      rig.Module + "/bench/launch",
	"plainloop":   rig.Module + "/bench/plainloop",
	"nats-server": rig.NATSServer,
}

// lab is what all trials share.
type lab struct {
	options
	root     string
	programs map[string]string // absolute paths; an absent peer has none
}

// newLab builds and finds the programs. root is an absolute path.
func newLab(ctx context.Context, o options, root string) (*lab, error) {
	l := &lab{options: o, root: root, programs: map[string]string{}}
	bin := filepath.Join(root, "bin")
	build, places := []string{}, map[string]string{"chute": o.binary}
	for name, source := range built {
		if places[name] == "" {
			build, places[name] = append(build, source), filepath.Join(bin, name)
		}
	}
	if err := rig.Build(ctx, bin, build...); err != nil {
		return nil, err
	}
	for name, place := range places {
		if err := l.find(name, place); err != nil {
			return nil, err
		}
	}
	if o.peers {
		for _, name := range peers {
			_ = l.find(name, name) // describe says which are absent
		}
	}
	return l, nil
}

func (l *lab) find(name, place string) error {
	path, err := exec.LookPath(place)
	if err == nil {
		l.programs[name], err = filepath.Abs(path)
	}
	return err
}

const legend = `
Every output is checked, record by record, before its time counts. Rates and CPU times are medians of runs that take
turns, delays are over the files of all runs, and peak RSS is the highest of any run. CPU and RSS are the contestant's
own, without the server's. "chute / this" is a ratio of speeds: above 1, chute is faster. A daemon is timed from the
first rename into its inbox until its last message is stored, and a conversion from its start to its end.
`

// describe prints what a reader needs to judge the figures.
func (l *lab) describe(ctx context.Context, out io.Writer) {
	fmt.Fprintf(out, "# Benchmark\n\n- Machine: %s\n", rig.Machine())
	for _, name := range append([]string{"chute", "nats-server"}, peers...) {
		switch path := l.programs[name]; {
		case path != "":
			fmt.Fprintf(out, "- %s: %s\n", name, version(ctx, path))
		case l.peers:
			fmt.Fprintf(out, "- %s: absent from PATH\n", name)
		}
	}
	fmt.Fprint(out, legend)
}

// version is what the program says it is.
func version(ctx context.Context, path string) string {
	output, _ := exec.CommandContext(ctx, path, "--version").Output()
	line, _, _ := strings.Cut(string(output), "\n")
	return cmp.Or(strings.TrimSpace(line), "unknown version")
}
