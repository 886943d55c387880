package desk

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/oklog/ulid/v2"

	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/internal/changes"
	"github.com/chute/chute/internal/flow"
	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/internal/project"
	"github.com/chute/chute/record"
	"github.com/chute/chute/trigger/unwrap"
)

// TryOptions says how a file is to be tried.
type TryOptions struct {
	Flow    string // empty is the one whose trigger matches the file
	Folder  string // as if the file were in this folder below the trigger's
	Partner string // as if the trigger named this partner
	Records int    // of each delivery, to preview
	Plain   bool   // whatever the trigger's decrypt and unpack say
	Path    string // where the file is on this machine, if it is
	// Watch, if not nil, sees each plain file being read, until done.
	Watch func(content io.Reader, size int64) (watched io.Reader, done func())
}

// UndecidedError means that a file can't be tried without one of some options.
type UndecidedError struct {
	Problem string
	Options []string
}

func (e *UndecidedError) Error() string {
	return e.Problem + "; give the " + strings.Join(e.Options, " or the ")
}

// Trial is what a file would come to.
type Trial struct {
	File       string          `json:"file"`
	Signer     string          `json:"signer,omitempty"`
	Flow       string          `json:"flow"`
	State      ledger.State    `json:"state"`
	Schema     string          `json:"schema"`
	Records    int64           `json:"records"`
	Rejected   int64           `json:"rejected"`
	Deliveries []TrialDelivery `json:"deliveries"`
	Holds      []ledger.Hold   `json:"holds"`
	Errors     []flow.Fault    `json:"errors"`
}

// Fate completes "it would".
func (t *Trial) Fate() string {
	return map[ledger.State]string{ledger.Done: "be delivered", ledger.Held: "be held", ledger.Failed: "fail, and send nothing"}[t.State]
}

// TrialDelivery is a delivery that was not sent, with its first records.
type TrialDelivery struct {
	DeliveryView
	Stamps  []flow.Stamp `json:"stamps,omitempty"`
	Preview []string     `json:"preview"`
	Exact   bool         `json:"preview_in_target_schema"`
}

// chooseFlow finds the flow and trigger that would take a file, and the file's folder below the trigger's.
func (d Desk) chooseFlow(name string, o TryOptions) (f *project.Flow, settings project.Trigger, folder string, err error) {
	candidates := d.Flows
	if o.Flow != "" {
		if f, err = d.Flow(o.Flow); err != nil {
			return nil, settings, "", err
		}
		candidates = []*project.Flow{f}
	}
	path, err := filepath.Abs(o.Path)
	if err != nil {
		return nil, settings, "", err
	}
	var names, matching []string
	f, settings = candidates[0], candidates[0].Triggers[0]
	for _, candidate := range candidates {
		names = append(names, candidate.Name)
		for _, t := range candidate.Triggers {
			if below, err := filepath.Rel(t.Dir(), path); err == nil && o.Path != "" && filepath.IsLocal(below) && t.Matches(filepath.ToSlash(below)) {
				return candidate, t, cmp.Or(o.Folder, strings.TrimSuffix(filepath.ToSlash(filepath.Dir(below)), ".")), nil
			}
			if t.Matches(runctx.File{Name: name, Folder: o.Folder}.Path()) && !slices.Contains(matching, candidate.Name) {
				f, settings, matching = candidate, t, append(matching, candidate.Name)
			}
		}
	}
	if len(candidates) > 1 && len(matching) != 1 {
		return nil, settings, "", &UndecidedError{"the file could be for any of " + strings.Join(names, ", "), []string{"flow"}}
	}
	return f, settings, o.Folder, nil
}

// Try takes a file through a flow, and sends and records nothing. A zip gives several trials.
func (d Desk) Try(ctx context.Context, file runctx.File, content io.ReadSeeker, o TryOptions) ([]*Trial, error) {
	f, settings, folder, err := d.chooseFlow(file.Name, o)
	if err != nil {
		return nil, err
	}
	file.Folder = folder
	if o.Partner = cmp.Or(o.Partner, settings.PartnerOf(file)); o.Partner == "" && settings.Partner != "" {
		return nil, &UndecidedError{"the trigger takes the partner from " + settings.Partner, []string{"folder", "partner"}}
	}
	peeker := bufio.NewReader(content)
	if head, _ := peeker.Peek(unwrap.HeadSize); !o.Plain && settings.IsWrapped(file.Name, head) {
		return d.tryWrapped(ctx, f, settings.Unwrapping, file, peeker, o)
	}
	var plain io.Reader = peeker
	if _, err := content.Seek(0, io.SeekStart); err == nil {
		plain = content // with its random access, which a workbook needs
	}
	t, err := d.tryPlain(ctx, f, file, plain, o)
	return []*Trial{t}, err
}

func newTrial(f *project.Flow, file runctx.File) *Trial {
	return &Trial{File: record.MaskCards(file.Path()), Flow: f.Name, Deliveries: []TrialDelivery{}, Holds: []ledger.Hold{}, Errors: []flow.Fault{}}
}

func (d Desk) tryPlain(ctx context.Context, f *project.Flow, file runctx.File, content io.Reader, o TryOptions) (_ *Trial, err error) {
	t := newTrial(f, file)
	if o.Watch != nil {
		watched, done := o.Watch(content, file.Size)
		defer done()
		content = watched
	}
	job := flow.Job{
		Run:     runctx.Run{ID: ulid.Make().String(), Flow: f.Name, Started: time.Now(), File: file},
		Partner: o.Partner, Content: content, Samples: o.Records, Tables: d.Tables(ctx),
		Output: func(made *flow.Delivery) (flow.Sink, error) {
			return changes.NewSink(d.Project, made, func([]byte) error { return nil }), nil
		},
		Report: func(fault flow.Fault) error {
			if len(t.Errors) < flow.MaxFaults {
				t.Errors = append(t.Errors, fault)
			}
			return nil
		},
	}
	if job.Routes, err = d.DB.Finder(ctx, f); err != nil {
		return nil, err
	}
	result, err := f.Prepare(ctx, job)
	if err == nil {
		t.fill(result)
	}
	return t, err
}

func (t *Trial) fill(result *flow.Result) {
	t.State, t.Schema, t.Records, t.Rejected = ledger.Done, result.Schema, result.Records, result.Rejected
	if result.Failure != nil {
		t.State = ledger.Failed
		return
	}
	for _, partner := range result.Partners {
		if partner.Hold != "" {
			hold := ledger.Hold{Partner: record.MaskCards(partner.Name), Kind: ledger.HoldRoute, Reason: record.SafeLines(partner.Hold), Records: partner.Records}
			t.State, t.Holds = ledger.Held, append(t.Holds, hold)
			continue
		}
		if partner.Records == 0 {
			continue // a daemon sends nothing, not even the sum of no records
		}
		for _, d := range partner.Deliveries {
			one := TrialDelivery{DeliveryView: newDeliveryView(ledger.Unsent(d, int64(len(t.Deliveries)+1), 1), d.Route)}
			if packer, ok := d.Sink.(*flow.Packer); ok {
				one.Messages = packer.Messages
			}
			switch {
			case d.ErrorsOf != nil:
				one.Exact = true // its records are among the errors
			case d.FileName != "" && d.Written > 0:
				one.Preview = make([]string, 1)
				one.Preview[0], one.Exact = d.PreviewDocument()
			default:
				one.Preview, one.Exact = d.Preview()
			}
			one.Stamps = d.Stamps
			t.Deliveries = append(t.Deliveries, one)
		}
	}
}
