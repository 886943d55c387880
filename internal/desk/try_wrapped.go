package desk

import (
	"context"
	"errors"
	"io"
	"slices"

	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/internal/daemon"
	"github.com/chute/chute/internal/flow"
	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/internal/project"
	"github.com/chute/chute/record"
	"github.com/chute/chute/trigger/unwrap"
)

// tryWrapped tries each plain file in a wrapped one.
func (d Desk) tryWrapped(
	ctx context.Context, f *project.Flow, settings unwrap.Settings, file runctx.File, content io.Reader, o TryOptions,
) ([]*Trial, error) {
	files, err := d.OpenArchive()
	if err != nil {
		return nil, err
	}
	scratch := files.NewScratch()
	defer scratch.Close()
	size, err := io.Copy(scratch, content)
	if err != nil {
		return nil, err
	}
	plain, err := settings.Unwrap(ctx, file.Name, io.NewSectionReader(scratch, 0, size), scratch)
	if refusal, ok := errors.AsType[*record.Error](err); ok {
		t := newTrial(f, file)
		t.fail(refusal)
		return []*Trial{t}, nil
	}
	trials := make([]*Trial, len(plain))
	for i, one := range plain {
		file.Name, file.Size = one.Name, one.Content.Size()
		if trials[i], err = d.tryPlain(ctx, f, file, one.Content, o); err != nil {
			return nil, err
		}
		trials[i].Signer = one.Signer
	}
	if bad := slices.IndexFunc(trials, func(t *Trial) bool { return t.State == ledger.Failed }); bad >= 0 {
		for _, t := range trials {
			if t.State != ledger.Failed {
				t.fail(&record.Error{Problem: daemon.SpoiledBy(plain[bad].Member)})
			}
		}
	}
	return trials, err
}

func (t *Trial) fail(fault *record.Error) {
	fault.File = t.File
	t.State, t.Deliveries, t.Holds = ledger.Failed, t.Deliveries[:0], t.Holds[:0]
	t.Errors = append(t.Errors, flow.Fault{Error: fault})
}
