package ftp_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"testing"
	"time"

	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/definition"
	"github.com/chute/chute/folder"
	"github.com/chute/chute/internal/testkit/ftptest"
	"github.com/chute/chute/trigger"
)

// inbox is a server's folder, with the settings and the intake of a trigger on it.
type inbox struct {
	*testing.T
	dir      string
	settings trigger.Settings

	known map[string]string // nil before the first commit
	taken []string
}

func newInbox(t *testing.T, address, settings string) *inbox {
	in := &inbox{T: t, dir: t.TempDir()}
	yaml := fmt.Sprintf("{from: %q, password: %q, %s}", url("ftp", address, escape(in.dir)), ftptest.Password, settings)
	_, err := definition.Read("chute.yaml", []byte(yaml), &in.settings, nil)
	must(t, err, in.settings.Resolve(t.TempDir()))
	return in
}

func (in *inbox) write(name, content string) { write(in, in.dir, name, content) }

// once is a process of its own, which shares only the intake with the one before.
func (in *inbox) once(patience time.Duration) error {
	var pools folder.Pools
	defer pools.Close()
	source, err := in.settings.Open(&pools)
	must(in, err)
	return trigger.New(in.settings, source, in, slog.New(slog.NewTextHandler(in.Output(), nil))).Once(in.Context(), patience)
}

// takes runs the trigger, and wants all that was ever taken.
func (in *inbox) takes(want ...string) {
	in.Helper()
	must(in, in.once(time.Minute))
	in.wantTaken(want...)
}

func (in *inbox) wantTaken(want ...string) {
	if in.Helper(); !slices.Equal(in.taken, want) {
		in.Fatalf("took %.200q, want %.200q", in.taken, want)
	}
}

func (in *inbox) Recall(context.Context) (known []trigger.Known, listedBefore bool, err error) {
	for path, state := range in.known {
		known = append(known, trigger.Known{Path: path, State: state})
	}
	return known, in.known != nil, nil
}

func (in *inbox) Commit(_ context.Context, change trigger.Change) error {
	if in.known == nil {
		in.known = map[string]string{}
	}
	for _, arrival := range change.Arrivals {
		in.taken = append(in.taken, arrival.Location)
	}
	for _, path := range change.Forget {
		delete(in.known, path)
	}
	for _, known := range change.Remember {
		in.known[known.Path] = known.State
	}
	return nil
}

func (in *inbox) NewPack() (trigger.Pack, error) { return pack{}, nil }

// pack keeps a file in its location, as path=content.
type pack struct{}

func (pack) Add(file runctx.File, content io.Reader) (location, sum string, err error) {
	all, err := io.ReadAll(content)
	return file.Path() + "=" + string(all), fmt.Sprintf("%x", sha256.Sum256(all)), err
}

func (pack) Seal() error { return nil }
func (pack) Discard()    {}
