package restore

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"
	"time"

	"github.com/oklog/ulid/v2"

	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/internal/archive"
	"github.com/chute/chute/internal/ledger"
)

// addStrays makes a run for each file that was archived since a time, and that no run or receipt accounts for.
func (w *Witness) addStrays(ctx context.Context, gap *ledger.Gap, since time.Time) error {
	store, err := w.project.OpenArchive()
	if err != nil {
		return err
	}
	lineage, err := w.book.Lineage(ctx)
	if err != nil {
		return err
	}
	var entries []archive.Entry
	paths := map[string]bool{}
	err = store.FilesSince(since, func(entry archive.Entry) error {
		// A pruned run's file stays while another run needs its volume. A key rotation makes old volumes look new.
		if begun := archive.VolumeBegun(archive.VolumeOf(entry.Location)); !begun.Add(2*slack).Before(since) && !prunedSince(lineage, begun) {
			entries, paths[entry.Path] = append(entries, entry), true
		}
		return ctx.Err()
	}, func(err error) { gap.Damage = append(gap.Damage, ledger.Damage{Problem: err.Error()}) })
	if err != nil || len(entries) == 0 {
		return err
	}
	known, err := w.book.ArchivedFrom(ctx, entries[0].Location, since.Add(-2*slack))
	if err != nil {
		return err
	}
	for _, r := range gap.Receipts {
		known = append(known, ledger.Run{Folder: r.Folder, File: r.File, Modified: r.Modified, SHA256: r.SHA256, Location: r.Location, Original: r.Original})
	}
	accounted := map[string]bool{}
	for _, run := range known {
		for _, copied := range []ledger.Run{run, run.AsArrived()} {
			accounted[copied.Location], accounted[identity(copied)] = true, true
		}
	}
	for _, entry := range entries {
		if accounted[entry.Location] {
			continue
		}
		run, err := w.strayRun(store, entry, paths)
		if errors.Is(err, archive.ErrDamaged) {
			gap.Damage = append(gap.Damage, ledger.Damage{File: ledger.AsText(path.Base(entry.Path)), Problem: err.Error()})
			continue
		} else if err != nil {
			return err
		}
		// A crash between the archive and the ledger leaves a copy of a file that is then taken again.
		if !accounted[identity(run)] {
			gap.Strays, accounted[identity(run)] = append(gap.Strays, run), true
		}
	}
	return nil
}

func prunedSince(lineage ledger.Lineage, begun time.Time) bool {
	newest, err := ulid.Parse(lineage.Pruned)
	return err == nil && begun.Add(slack).Before(newest.Timestamp())
}

func identity(run ledger.Run) string {
	return fmt.Sprint(run.SHA256, run.Modified.Unix(), run.Context().File.Path())
}

// strayRun can be retried only if it is certain which trigger took the file, and that nothing unwrapped it.
func (w *Witness) strayRun(store *archive.Archive, entry archive.Entry, paths map[string]bool) (ledger.Run, error) {
	content, err := store.Open(entry.Location, entry.Size)
	if err != nil {
		return ledger.Run{}, err
	}
	defer content.Close()
	sum := sha256.New()
	if _, err := io.Copy(sum, content); err != nil {
		return ledger.Run{}, err
	}
	folder, name := path.Split(entry.Path)
	file := runctx.File{Name: name, Folder: strings.TrimSuffix(folder, "/"), Size: entry.Size, Modified: entry.Modified}
	run := ledger.Run{
		ID: ulid.Make().String(), Flow: w.flows[0], Folder: ledger.AsText(file.Folder), File: ledger.AsText(name), Size: entry.Size,
		Modified: ledger.Time{Time: entry.Modified}, SHA256: hex.EncodeToString(sum.Sum(nil)), Location: entry.Location, Started: ledger.Now(),
	}
	takers, wrapped := 0, paths[entry.Path+".gz"] || strings.EqualFold(path.Ext(name), ".gz")
	for _, f := range w.project.Flows {
		for _, t := range f.Triggers {
			if wrapped = wrapped || t.Decrypt != nil || len(t.Unpack) > 0; t.Matches(entry.Path) {
				takers, run.Flow, run.Partner = takers+1, f.Name, t.PartnerOf(file)
			}
		}
	}
	if takers != 1 || wrapped {
		run.Original.Refusal = ledger.Refusal{
			Problem: "its trigger is not known",
			Remedy:  "if it was not sent, put it back in its folder with `chute runs file " + run.ID + " > FILE`; then dismiss this run",
		}
	}
	return run, nil
}
