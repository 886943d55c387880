package cli

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/oklog/ulid/v2"
	"github.com/spf13/cobra"

	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/internal/flow"
	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/internal/project"
	"github.com/chute/chute/record"
	"github.com/chute/chute/trigger/unwrap"
)

// embeddedPayload is the embedded server's limit. An external one's is not known without asking it.
const embeddedPayload = 1 << 20

type tryOptions struct {
	flow, folder, partner string
	records               int
	plain                 bool
}

// trial is what a file would come to.
type trial struct {
	File       string          `json:"file"`
	Signer     string          `json:"signer,omitempty"`
	Flow       string          `json:"flow"`
	State      ledger.State    `json:"state"`
	Schema     string          `json:"schema"`
	Records    int64           `json:"records"`
	Rejected   int64           `json:"rejected"`
	Deliveries []trialDelivery `json:"deliveries"`
	Holds      []ledger.Hold   `json:"holds"`
	Errors     []flow.Fault    `json:"errors"`
}

type trialDelivery struct {
	deliveryView
	Stamps  []flow.Stamp `json:"stamps,omitempty"`
	Preview []string     `json:"preview"`
	Exact   bool         `json:"preview_in_target_schema"`
}

func (a *app) tryCommand() *cobra.Command {
	var o tryOptions
	command := a.reporting(&cobra.Command{
		Use:   "try FILE",
		Short: "Show the routes and output that a file would get, and send nothing",
		Long: `Take a file through a flow with today's definitions and routes, and show what
would be sent. Nothing is sent or recorded, and sensitive values are masked.
The file is decrypted and unpacked as the flow's trigger would.
It exits 1 if the file would fail or be held.`,
		Example: "  chute try samples/3-mixed.csv\n  chute try upload.csv --flow cards --folder acme",
		Args:    arguments("FILE"),
		RunE: a.withDatabase(project.Load, func(ctx context.Context, s session, args []string) error {
			trials, err := s.try(ctx, a.findFile(args[0]), o)
			for i := 0; i < len(trials) && err == nil; i++ {
				if i > 0 && !a.json {
					a.out.line("")
				}
				err = a.printTrial(trials[i])
			}
			if err == nil && slices.ContainsFunc(trials, func(t *trial) bool { return t.State != ledger.Done }) {
				return errReported
			}
			return err
		}),
	})
	flags := command.Flags()
	flags.StringVar(&o.flow, "flow", "", "the flow (default: the one whose trigger matches the file)")
	flags.StringVar(&o.folder, "folder", "", "as if the file were in this folder below the trigger's")
	flags.StringVar(&o.partner, "partner", "", "as if the trigger named this partner")
	flags.BoolVar(&o.plain, "plain", false, "read the file as it is, whatever the trigger's decrypt and unpack say")
	flags.IntVar(&o.records, "records", 10, "how many records of each delivery to show")
	return command
}

// chooseFlow finds the flow and trigger that would take a file, and the file's folder below the trigger's.
func (s session) chooseFlow(path string, o tryOptions) (f *project.Flow, settings project.Trigger, folder string, err error) {
	candidates := s.Flows
	if o.flow != "" {
		if f, err = s.Flow(o.flow); err != nil {
			return nil, settings, "", &exitError{exitUsage, err}
		}
		candidates = []*project.Flow{f}
	}
	if path, err = filepath.Abs(path); err != nil {
		return nil, settings, "", err
	}
	var names, matching []string
	f, settings = candidates[0], candidates[0].Triggers[0]
	for _, candidate := range candidates {
		names = append(names, candidate.Name)
		for _, t := range candidate.Triggers {
			if below, err := filepath.Rel(t.Dir(), path); err == nil && filepath.IsLocal(below) && t.Matches(filepath.ToSlash(below)) {
				return candidate, t, cmp.Or(o.folder, strings.TrimSuffix(filepath.ToSlash(filepath.Dir(below)), ".")), nil
			}
			if t.Matches(runctx.File{Name: filepath.Base(path), Folder: o.folder}.Path()) && !slices.Contains(matching, candidate.Name) {
				f, settings, matching = candidate, t, append(matching, candidate.Name)
			}
		}
	}
	if len(candidates) > 1 && len(matching) != 1 {
		return nil, settings, "", usageError("say which flow with --flow: one of %s", strings.Join(names, ", "))
	}
	return f, settings, o.folder, nil
}

func (s session) try(ctx context.Context, path string, o tryOptions) ([]*trial, error) {
	f, settings, folder, err := s.chooseFlow(path, o)
	if err != nil {
		return nil, err
	}
	content, file, err := flow.OpenFile(path)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	file.Folder = folder
	if o.partner = cmp.Or(o.partner, settings.PartnerOf(file)); o.partner == "" && settings.Partner != "" {
		return nil, usageError("the trigger takes the partner from %s; say --folder or --partner", settings.Partner)
	}
	peeker := bufio.NewReader(content)
	if head, _ := peeker.Peek(unwrap.HeadSize); !o.plain && settings.IsWrapped(file.Name, head) {
		return s.tryWrapped(ctx, f, settings.Unwrapping, file, peeker, o)
	}
	var plain io.Reader = peeker
	if _, err := content.Seek(0, io.SeekStart); err == nil {
		plain = content // with its random access, which a workbook needs
	}
	t, err := s.tryPlain(ctx, f, file, plain, o)
	return []*trial{t}, err
}

func newTrial(f *project.Flow, file runctx.File) *trial {
	return &trial{File: record.MaskCards(file.Path()), Flow: f.Name, Deliveries: []trialDelivery{}, Holds: []ledger.Hold{}, Errors: []flow.Fault{}}
}

func (s session) tryPlain(ctx context.Context, f *project.Flow, file runctx.File, content io.Reader, o tryOptions) (_ *trial, err error) {
	t := newTrial(f, file)
	limit := math.MaxInt
	if s.NATS.URL == "" {
		limit = embeddedPayload
	}
	bar := newProgress()
	defer bar.stop()
	job := flow.Job{
		Run:     runctx.Run{ID: ulid.Make().String(), Flow: f.Name, Started: time.Now(), File: file},
		Partner: o.partner, Content: bar.reading(content, "reading", file.Size), Samples: o.records, Tables: s.Tables(ctx),
		Output: func(d *flow.Delivery) (flow.Sink, error) {
			drop := func([]byte) error { return nil }
			switch {
			case d.FileName != "":
				return flow.NewPieces(d, drop), nil
			case d.TablePin() != "":
				return discard{}, nil
			}
			return flow.NewPacker(d, limit, drop), nil
		},
		Report: func(fault flow.Fault) error {
			if len(t.Errors) < flow.MaxFaults {
				t.Errors = append(t.Errors, fault)
			}
			return nil
		},
	}
	if job.Routes, err = s.db.Finder(ctx, f); err != nil {
		return nil, err
	}
	result, err := f.Prepare(ctx, job)
	if err == nil {
		t.fill(result)
	}
	return t, err
}

func (t *trial) fill(result *flow.Result) {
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
		for _, d := range partner.Deliveries {
			one := trialDelivery{deliveryView: newDeliveryView(ledger.Delivery{
				Number: int64(len(t.Deliveries) + 1), Partner: d.Context.Partner, Start: 1, Counts: d.Counts,
				Mapping: d.Context.Mapping, TargetSchema: d.Context.TargetSchema, Queue: d.Queue.Subject,
				Destination: d.Context.Destination, FileName: d.FileName, OfErrors: d.ErrorsOf != nil,
			}, d.Route)}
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

func (a *app) printTrial(t *trial) error {
	if a.json {
		return a.out.object(t)
	}
	outcome := map[ledger.State]string{ledger.Done: "be delivered", ledger.Held: "be held", ledger.Failed: "fail, and send nothing"}[t.State]
	a.out.line("%s has %s, and in flow %s it would %s.", record.Safe(t.File), count(t.Records, "record"), t.Flow, outcome)
	if t.Signer != "" {
		a.out.line("It is signed by %s.", t.Signer)
	}
	for _, d := range t.Deliveries {
		a.out.line("\nDelivery %d", d.Number)
		a.printDelivery(d.deliveryView)
		if a.printStamps(4, d.Stamps); !d.Exact {
			a.out.indented(2, inexactPreview)
		}
		for _, message := range d.Preview {
			a.out.indented(4, message)
		}
	}
	a.printTrouble(runView{Holds: t.Holds, Errors: t.Errors})
	return nil
}
