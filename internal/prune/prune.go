// Package prune applies `retain` to the ledger, the archive and chute's streams.
package prune

import (
	"context"
	"errors"
	"io/fs"
	"math"
	"time"

	"github.com/chute/chute/dynamic"
	"github.com/chute/chute/dynamic/queue"
	"github.com/chute/chute/internal/archive"
	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/internal/project"
	"github.com/chute/chute/record"
)

// unclaimedFor is how long a volume stays that has changed since the ledger's last run went into
// it. It may have files whose runs are yet to be recorded, by a daemon that is frozen or cut off.
const unclaimedFor = 7 * 24 * time.Hour

// Job is one application of `retain`.
type Job struct {
	Project *project.Project
	Ledger  *ledger.Ledger
	Now     time.Time
	DryRun  bool

	Result Result
}

// Result is what a job has removed so far, or would.
type Result struct {
	Runs        int64    `json:"runs"`
	Deliveries  int64    `json:"deliveries"`
	Reports     int64    `json:"reports"`
	Volumes     int64    `json:"volumes"`
	Bytes       int64    `json:"bytes"` // of the volumes
	Definitions int64    `json:"definitions"`
	Messages    uint64   `json:"messages"` // receipts too
	RunsNeeded  int64    `json:"runs_needed"`
	Unread      []Unread `json:"unread,omitempty"`
}

// Unread is a queue whose old messages stay.
type Unread struct {
	Queue string `json:"queue"`
	By    string `json:"by"`
}

// IsEmpty reports whether nothing was removed.
func (r Result) IsEmpty() bool {
	return r.Runs+r.Reports+r.Volumes+r.Definitions == 0 && r.Messages == 0
}

// Before is the time from which on everything stays.
func (j *Job) Before() time.Time { return j.Now.Add(-time.Duration(j.Project.Retain)) }

// Runs prunes the runs, and then the files that only they had.
func (j *Job) Runs(ctx context.Context) error {
	if err := j.Ledger.Vouch(ctx); err != nil {
		return err
	}
	pruned, err := j.Ledger.Prune(ctx, j.Project.Retention(j.Now, j.DryRun))
	j.Result.Runs, j.Result.Deliveries, j.Result.Definitions, j.Result.RunsNeeded = pruned.Runs, pruned.Deliveries, pruned.Definitions, pruned.Needed
	if err != nil || len(pruned.Leftovers) == 0 {
		return err
	}
	gone, err := j.remove(ctx, pruned.Leftovers)
	if err != nil || j.DryRun {
		return err
	}
	return j.Ledger.Clear(ctx, gone)
}

// remove returns the leftovers that are gone.
func (j *Job) remove(ctx context.Context, leftovers []ledger.Leftover) (gone []ledger.Leftover, _ error) {
	files, err := j.Project.OpenArchive()
	if err != nil {
		return nil, err
	}
	for _, one := range leftovers {
		remove, volume := j.Project.Reports().Remove, archive.File{}
		if one.Kind == ledger.Volume {
			if volume, err = files.Stat(one.Name); errors.Is(err, fs.ErrNotExist) {
				gone = append(gone, one)
				continue
			} else if err != nil {
				return nil, err
			} else if j.mayBeGrowing(volume, one.Taken.Time) {
				continue
			}
			remove = files.Remove
		}
		if err = ctx.Err(); err == nil && !j.DryRun {
			err = remove(one.Name)
		}
		if err != nil {
			return nil, err
		}
		if gone = append(gone, one); one.Kind == ledger.Volume {
			j.Result.Volumes, j.Result.Bytes = j.Result.Volumes+1, j.Result.Bytes+volume.Size
		} else {
			j.Result.Reports++
		}
	}
	return gone, nil
}

func (j *Job) mayBeGrowing(volume archive.File, lastTaken time.Time) bool {
	return j.Now.Sub(archive.VolumeBegun(volume.Name)) < archive.Settles || volume.Modified.After(lastTaken) && j.Now.Sub(volume.Modified) < unclaimedFor
}

// Messages purges the old messages and receipts that have been read.
func (j *Job) Messages(ctx context.Context, client *queue.Client) error {
	expiry, err := j.expiry(ctx)
	if err != nil {
		return err
	}
	purges, err := client.PlanPurges(ctx, expiry)
	if err != nil {
		return err
	}
	for _, purge := range purges {
		if purge.UnreadBy != "" {
			j.Result.Unread = append(j.Result.Unread, Unread{record.Safe(purge.Subject), record.Safe(purge.UnreadBy)})
		}
		// A daemon that was frozen has a plan that knows nothing of newer consumers.
		if err := j.Ledger.Held(ctx); err != nil {
			return err
		}
		messages, err := client.Purge(ctx, purge, j.DryRun)
		if j.Result.Messages += messages; err != nil {
			return err
		}
	}
	return nil
}

func (j *Job) expiry(ctx context.Context) (expiry queue.Expiry, err error) {
	if err := j.Ledger.Vouch(ctx); err != nil {
		return expiry, err
	}
	floors, preparing, err := j.Ledger.Underway(ctx)
	if err != nil {
		return expiry, err
	}
	expiry = queue.Expiry{Before: j.Before(), Ends: map[string]dynamic.Receipt{}, Floors: floors, Preparing: preparing.Time}
	for _, flow := range j.Project.Flows {
		expiry.Flows = append(expiry.Flows, flow.Name)
	}
	queues, err := j.Ledger.Queues(ctx)
	for i := 0; i < len(queues) && err == nil; i++ {
		var last ledger.Delivery
		last, _, err = j.Ledger.LastDone(ctx, queues[i], math.MaxInt64)
		expiry.Ends[queues[i]] = last.Receipt()
	}
	return expiry, err
}
