package prune

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/internal/archive"
	"github.com/chute/chute/internal/flow"
	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/internal/project"
	"github.com/chute/chute/internal/testkit/pgtest"
	"github.com/chute/chute/record"
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func TestFilesGoOnlyWhenNothingCanBeAddedToThem(t *testing.T) {
	pgtest.OnBoth(t, func(t *testing.T, newDatabase func(testing.TB) string) {
		ctx, dir := t.Context(), t.TempDir()
		settings := "{retain: 1m, archive: {reserve: 0}, database: '" + newDatabase(t) + "', flows: {f: {trigger: {from: inbox}, schema: csv, queue: q}}}"
		check(os.WriteFile(filepath.Join(dir, project.FileName), []byte(settings), 0o600))
		p := must(project.Load(dir))
		db := must(p.OpenDatabase(ctx))
		defer db.Close()
		files := must(p.OpenArchive())
		// store has a volume of its own each time.
		store := func() string {
			pack := must(must(p.OpenArchive()).NewPack())
			location, _, err := pack.Add(runctx.File{Name: "a.csv", Size: 1}, strings.NewReader("x"))
			check(errors.Join(err, pack.Seal()))
			return location
		}
		finish := func(id, location string) {
			check(db.Ledger.Take(ctx, ledger.Source{Flow: "f"}, []ledger.Run{{ID: id, Location: location, Started: ledger.Now()}}, nil, nil))
			run, report := must(db.Ledger.Run(ctx, id)), p.Reports().Draft(id)
			check(errors.Join(report.Add(flow.Fault{Error: &record.Error{Problem: "bad"}}), report.Save()))
			run.Faults = 1
			must(db.Ledger.Place(ctx, ledger.Rules{}, []ledger.Pass{{Run: run}}))
		}
		plain, extended, unknown := store(), store(), store()
		finish("A", plain)
		finish("B", extended)
		later := time.Now().Add(time.Minute) // as if a pack had been added whose runs are not recorded yet
		check(os.Chtimes(filepath.Join(p.ArchiveDir, archive.VolumeOf(extended)), later, later))

		for _, step := range []struct {
			ahead                  time.Duration
			runs, reports, volumes int64
			left                   []string
		}{
			{0, 0, 0, 0, []string{plain, extended, unknown}},
			{time.Hour, 2, 2, 0, []string{plain, extended, unknown}},
			{3 * time.Hour, 0, 0, 1, []string{extended, unknown}},
			{8 * 24 * time.Hour, 0, 0, 1, []string{unknown}},
			{999 * 24 * time.Hour, 0, 0, 0, []string{unknown}},
		} {
			for _, dryRun := range []bool{true, false} {
				job := Job{Project: p, Ledger: db.Ledger, Now: time.Now().Add(step.ahead), DryRun: dryRun}
				check(job.Runs(ctx))
				if r := job.Result; r.Runs != step.runs || r.Reports != step.reports || r.Volumes != step.volumes || (r.Bytes > 0) != (r.Volumes > 0) {
					t.Fatalf("%v ahead, with dry run %v: %+v", step.ahead, dryRun, r)
				}
			}
			for _, location := range []string{plain, extended, unknown} {
				_, err := files.Stat(archive.VolumeOf(location))
				if errors.Is(err, fs.ErrNotExist) == slices.Contains(step.left, location) {
					t.Fatalf("%v ahead, %s gives error %v", step.ahead, location, err)
				}
			}
		}
		for fault, err := range p.Reports().Read("A") {
			t.Fatalf("the report still has %+v, or error %v", fault, err)
		}
	})
}
