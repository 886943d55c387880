package desk

import (
	"context"
	"io"

	"github.com/chute/chute/internal/daemon"
	"github.com/chute/chute/internal/flow"
	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/lookup"
	"github.com/chute/chute/record"
)

// Masked is the run as it may be shown.
func Masked(run ledger.Run) ledger.Run {
	run.File, run.Folder, run.Partner = record.MaskCards(run.File), record.MaskCards(run.Folder), record.MaskCards(run.Partner)
	o := &run.Original
	o.File, run.Member, o.Location, o.Refusal = record.MaskCards(o.File), record.MaskCards(run.Member), "", ledger.Refusal{}
	return run
}

// RunView is a run with all that belongs to it.
type RunView struct {
	ledger.Run
	Deliveries []DeliveryView `json:"deliveries"`
	Holds      []ledger.Hold  `json:"holds"`
	Errors     []flow.Fault   `json:"errors"`
	Report     string         `json:"report,omitempty"`
}

// DeliveryView is a delivery with its route, fit to be shown.
type DeliveryView struct {
	ledger.Delivery
	Route lookup.Route `json:"route"`
	// SetBy says of each placeholder whether the flow or the route set it.
	SetBy map[string]string `json:"set_by"`
}

func newDeliveryView(delivery ledger.Delivery, route lookup.Route) DeliveryView {
	setBy := func(column string) string {
		if column == "" {
			return "flow"
		}
		return "route " + route.Label()
	}
	delivery.Partner, delivery.Queue = record.MaskCards(delivery.Partner), record.MaskCards(delivery.Queue)
	delivery.FileName = record.MaskCards(delivery.FileName)
	view := DeliveryView{delivery, MaskedRoute(route), map[string]string{
		"mapping": setBy(route.Mapping), "target_schema": setBy(route.TargetSchema), "queue": setBy(route.Queue), "schema": setBy(route.SourceSchema),
	}}
	if delivery.OfErrors {
		view.SetBy["destination"] = "`errors`"
	} else if delivery.Destination != "" {
		view.SetBy["destination"] = setBy(route.Destination)
	}
	return view
}

// ViewRun gathers a run's deliveries, holds and first errors.
func (d Desk) ViewRun(ctx context.Context, run ledger.Run) (RunView, error) {
	view := RunView{Run: Masked(run), Deliveries: []DeliveryView{}, Holds: []ledger.Hold{}, Errors: []flow.Fault{}}
	deliveries, err := d.DB.Ledger.Deliveries(ctx, run)
	if err != nil {
		return view, err
	}
	for _, delivery := range deliveries {
		route, err := delivery.PinnedRoute()
		if err != nil {
			return view, err
		}
		view.Deliveries = append(view.Deliveries, newDeliveryView(delivery, route))
	}
	holds, err := d.DB.Ledger.Holds(ctx, run)
	if view.Holds = append(view.Holds, holds...); err != nil {
		return view, err
	}
	var reports []string
	if run.Faults > 0 {
		reports = append(reports, run.ID)
	}
	for _, delivery := range deliveries {
		if view.Faults += delivery.Missed; delivery.Missed > 0 {
			reports = append(reports, delivery.ID())
		}
	}
	shelf := d.Reports()
	for _, id := range reports {
		view.Report = shelf.Path(id)
		for fault, err := range shelf.Read(id) {
			if err != nil || len(view.Errors) == flow.MaxFaults {
				return view, err
			}
			view.Errors = append(view.Errors, fault)
		}
	}
	return view, nil
}

// Remark is what the run's error says beyond its errors and holds. The errors of a zip's member need not be why it failed.
func (v RunView) Remark() string {
	if (len(v.Errors) == 0 || v.Zip != "") && (len(v.Holds) == 0 || v.Outcome == ledger.Failed) {
		return v.Error
	}
	return ""
}

// CopyFile writes the bytes of a run's file, unmasked, and fails if they have changed.
func (d Desk) CopyFile(to io.Writer, run ledger.Run) error {
	files, err := d.OpenArchive()
	if err != nil {
		return err
	}
	return daemon.CopyArchived(to, files, run)
}
