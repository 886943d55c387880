package daemon

import (
	"bufio"
	"context"
	"errors"
	"io"
	"sync"

	"github.com/oklog/ulid/v2"

	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/internal/archive"
	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/record"
	"github.com/chute/chute/trigger"
	"github.com/chute/chute/trigger/unwrap"
)

// unwrapper is the part of an intake that turns what a trigger takes into
// plain files. The trigger sees only originals.
type unwrapper struct {
	settings unwrap.Settings
	ctx      context.Context // ends with the trigger

	found   sync.Map              // from an original's location to its []finding, until they are committed
	refused map[refusedKey]string // the ids of runs, from Recall on
}

// finding is a plain file in the archive, or else why there is none.
type finding struct {
	name, location, sha256 string
	size                   int64
	member, signer         string
	refusal                *record.Error
}

type refusedKey struct{ folder, file, sha256 string }

func keyOf(run ledger.Run) refusedKey { return refusedKey{run.Folder, run.File, run.SHA256} }

// Fingerprint implements trigger.Fingerprinter.
func (u *unwrapper) Fingerprint() string { return u.settings.Fingerprint() }

var peekers = sync.Pool{New: func() any { return bufio.NewReader(nil) }}

// unwrappingPack archives a wrapped file together with its plain files.
type unwrappingPack struct {
	*archive.Pack
	*unwrapper
	archive   *archive.Archive
	originals []string // locations
}

func (p *unwrappingPack) Add(file runctx.File, content io.Reader) (location, sha256 string, err error) {
	// A server may delete a file once it is read.
	if err := p.Fits(file.Size); err != nil {
		return "", "", err
	}
	peeker := peekers.Get().(*bufio.Reader)
	defer peekers.Put(peeker)
	defer peeker.Reset(nil)
	peeker.Reset(content)
	head, err := peeker.Peek(int(min(unwrap.HeadSize, file.Size)))
	if err != nil {
		return "", "", err
	}
	if !p.settings.IsWrapped(file.Name, head) {
		return p.Pack.Add(file, peeker)
	}
	// All of it comes first: a zip is read from its end, and a broken download is no reason to refuse a file.
	scratch := p.archive.NewScratch()
	defer scratch.Close()
	if _, err := io.CopyBuffer(scratch, struct{ io.Reader }{peeker}, make([]byte, min(file.Size+1, 256<<10))); err != nil {
		return "", "", err
	}
	original := io.NewSectionReader(scratch, 0, scratch.Size())
	found, err := p.addPlain(file, original, scratch)
	if err == nil {
		location, sha256, err = p.Pack.Add(file, original)
	}
	if err != nil || len(found) == 0 {
		return location, sha256, err
	}
	p.found.Store(location, found)
	if p.originals = append(p.originals, location); found[0].refusal != nil {
		err = trigger.ErrLeave
	}
	return location, sha256, err
}

func (p *unwrappingPack) addPlain(file runctx.File, original *io.SectionReader, scratch *archive.Scratch) (found []finding, err error) {
	plain, err := p.settings.Unwrap(p.ctx, file.Name, original, scratch)
	if refusal, ok := errors.AsType[*record.Error](err); ok {
		return []finding{{refusal: refusal}}, nil
	}
	if err != nil || plain[0].AsArrived {
		return nil, err
	}
	for _, one := range plain {
		file.Name, file.Size = one.Name, one.Content.Size()
		location, sha256, err := p.Pack.Add(file, one.Content)
		if err != nil {
			return nil, err
		}
		found = append(found, finding{name: one.Name, location: location, sha256: sha256, size: file.Size, member: one.Member, signer: one.Signer})
	}
	return found, nil
}

func (p *unwrappingPack) Seal() error {
	err := p.Pack.Seal()
	if err != nil {
		p.Discard()
	}
	return err
}

func (p *unwrappingPack) Discard() {
	p.Pack.Discard()
	for _, location := range p.originals {
		p.found.Delete(location)
	}
}

func (in *intake) recallRefused(ctx context.Context) error {
	runs, err := in.db.Ledger.Refused(ctx, in.source)
	in.refused = map[refusedKey]string{}
	for _, run := range runs {
		in.refused[keyOf(run)] = run.ID
	}
	return err
}

// plainRuns turns the runs of originals into those of their plain files.
func (in *intake) plainRuns(ctx context.Context, originals []ledger.Run) ([]ledger.Run, error) {
	runs := make([]ledger.Run, 0, len(originals))
	for _, original := range originals {
		if err := in.resumeRefused(ctx, &original); err != nil {
			return nil, err
		}
		found, wrapped := in.found.LoadAndDelete(original.Location)
		if !wrapped {
			runs = append(runs, original)
			continue
		}
		runs = in.appendFindings(runs, original, found.([]finding))
	}
	return runs, nil
}

// resumeRefused gives a file the run that it had when it was refused, unless that was dismissed.
func (in *intake) resumeRefused(ctx context.Context, run *ledger.Run) error {
	id, ok := in.refused[keyOf(*run)]
	if !ok {
		return nil
	}
	delete(in.refused, keyOf(*run))
	return in.outages.retry(ctx, readingLedger, func() error {
		earlier, err := in.db.Ledger.Run(ctx, id)
		if errors.Is(err, ledger.ErrNoRun) {
			return nil // it was dismissed, and then pruned
		}
		if err == nil && earlier.IsRefused() && earlier.Outcome != ledger.Dismissed {
			run.ID, run.Seq = earlier.ID, earlier.Seq
		}
		return err
	})
}

func (in *intake) appendFindings(runs []ledger.Run, original ledger.Run, found []finding) []ledger.Run {
	run := original
	run.Original = ledger.Original{File: run.File, Size: run.Size, SHA256: run.SHA256, Location: run.Location}
	if fault := found[0].refusal; fault != nil {
		run.Original.Refusal = ledger.Refusal{Trigger: in.source.Trigger, Problem: fault.Problem, Remedy: fault.Remedy}
		in.refused[keyOf(run)] = run.ID
		return append(runs, run)
	}
	if len(found) > 1 {
		run.Zip = run.ID
	}
	for _, one := range found {
		run.File, run.Size, run.SHA256, run.Location = ledger.AsText(one.name), one.size, one.sha256, one.location
		run.Member, run.Original.Signer = one.member, one.signer
		runs = append(runs, run)
		run.ID, run.Seq = ulid.Make().String(), 0
	}
	return runs
}
