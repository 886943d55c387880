package daemon

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"

	"github.com/chute/chute/internal/archive"
	"github.com/chute/chute/internal/flow"
	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/internal/meter"
	"github.com/chute/chute/record"
)

// readArchived takes a run's archived file through a flow. A copy that is gone
// or damaged fails the run, as waiting would only hold up the files behind it.
func (d *Daemon) readArchived(ctx context.Context, f *flow.Flow, run ledger.Run, job flow.Job) (*flow.Result, error) {
	fail := func(problem, remedy string) (*flow.Result, error) {
		fault := &record.Error{File: run.Path(), Problem: problem, Remedy: remedy}
		return &flow.Result{Failure: fault}, job.Report(flow.Fault{Error: fault})
	}
	if run.IsRefused() {
		return fail(run.Original.Refusal.Problem, run.Original.Refusal.Remedy)
	}
	const restore = "restore the archive and retry the run, or have the file sent again"
	var err error
	// A copy made a moment ago is not worth a second reading.
	if run.Version > 0 || run.Replay.Of != "" || run.Started.Before(d.opened) {
		err = CopyArchived(io.Discard, d.archive, run)
	}
	var content io.ReadCloser
	if err == nil {
		content, err = d.archive.Open(run.Location, run.Size)
	}
	if isDamage(err) {
		return fail(err.Error(), restore)
	}
	if err != nil {
		return nil, err
	}
	defer content.Close()
	counted, finish := meter.Reader(content, run.Size, &d.Progress.BytesRead)
	d.Progress.BytesDue.Add(run.Size)
	defer finish()
	job.Run, job.Partner, job.Content, job.Dir = run.Context(), run.Partner, counted, d.spools.dir
	job.Space = d.checkReserve
	result, err := f.Prepare(ctx, job)
	if isDamage(err) {
		return fail(err.Error(), restore)
	}
	return result, err
}

// isDamage tells an archived copy that is gone or wrong from a disk that may yet answer, or a key that may yet be given.
func isDamage(err error) bool { return errors.Is(err, archive.ErrDamaged) }

// CopyArchived writes the bytes of a run's file, and fails if they have changed.
func CopyArchived(to io.Writer, from *archive.Archive, run ledger.Run) error {
	content, err := from.Open(run.Location, run.Size)
	if err != nil {
		return err
	}
	defer content.Close()
	sum := sha256.New()
	if _, err := io.Copy(io.MultiWriter(to, sum), content); err != nil {
		return err
	}
	if hex.EncodeToString(sum.Sum(nil)) != run.SHA256 {
		return archive.Damage(fmt.Errorf("the archived copy at %s is not the file that was taken", run.Location))
	}
	return nil
}
