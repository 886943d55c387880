package console

import (
	"cmp"
	"errors"
	"slices"

	"github.com/chute/chute/internal/desk"
	"github.com/chute/chute/internal/flow"
	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas/excerpt"
)

const pageErrors = 20

type runView struct {
	desk.RunView
	Activities []activity `json:"activities"`
	Errors     []fault    `json:"errors"`
	// LinesPending is true while the file is still being read for the errors' lines.
	LinesPending bool `json:"lines_pending,omitempty"`

	DeliveryPage window `json:"deliveries_page"`
	HoldPage     window `json:"holds_page"`
	ErrorPage    window `json:"errors_page"`

	Decidable bool   `json:"-"` // it can be dismissed
	NoRetry   string `json:"-"` // why a retry would not help
	Routable  bool   `json:"-"` // its flow's routes are in the partner table
	Doubtful  bool   `json:"-"` // part of its records may have been sent
	Sent      bool   `json:"-"`
}

// fault is an error with the line that it is about.
type fault struct {
	flow.Fault
	Excerpt *excerpt.Excerpt `json:"excerpt,omitempty"`
}

func (r runView) title() string { return r.Path() }

func (v *visit) run() (view, error) {
	run, err := v.findRun()
	if err != nil {
		return nil, err
	}
	var r runView
	if r.RunView, err = v.ViewRun(v.ctx, run); err != nil {
		return nil, err
	}
	r.Activities = activitiesOf(r.RunView, run.IsRefused())
	r.Decidable = !run.Todo && run.Outcome != ledger.Done && run.Outcome != ledger.Dismissed
	r.Doubtful = slices.ContainsFunc(r.Holds, func(h ledger.Hold) bool { return h.Kind == ledger.HoldDoubt || h.Kind == ledger.HoldGrown })
	r.Sent = slices.ContainsFunc(r.Deliveries, func(d desk.DeliveryView) bool { return d.State == ledger.Done })
	if f, err := v.FlowToRetry(run); err != nil {
		r.NoRetry = err.Error()
	} else {
		r.Routable = f.UsesTable()
	}
	var errs [3]error
	r.Errors = faultsOf(r.RunView.Errors)
	r.DeliveryPage, errs[0] = cut(v, &r.Deliveries, "skip_deliveries", pageErrors)
	r.HoldPage, errs[1] = cut(v, &r.Holds, "skip_holds", pageErrors)
	r.ErrorPage, errs[2] = cut(v, &r.Errors, "skip_errors", pageErrors)
	if !run.IsRefused() {
		r.LinesPending = !v.console.lines.fill(v.Desk, run, r.Errors)
	}
	return r, errors.Join(errs[:]...)
}

func faultsOf(given []flow.Fault) []fault {
	faults := make([]fault, len(given))
	for i, f := range given {
		own := *f.Error
		own.Problem = record.SafeLines(own.Problem)
		f.Error = &own
		faults[i].Fault = f
	}
	return faults
}

// setting is one value of a delivery's context.
type setting struct{ Name, Value, SetBy string }

func settingsOf(d desk.DeliveryView) []setting {
	route := "route " + d.Route.Label()
	all := []setting{
		{"condition", d.Route.Condition, route},
		{"source schema", d.Route.SourceSchema, d.SetBy["schema"]},
		{"mapping", cmp.Or(d.Mapping, "none"), d.SetBy["mapping"]},
		{"target schema", d.TargetSchema, d.SetBy["target_schema"]},
		{"queue", d.Queue, d.SetBy["queue"]},
		{"destination", d.Destination, d.SetBy["destination"]},
		{"vars", d.Route.Vars, route},
	}
	return slices.DeleteFunc(all, func(s setting) bool { return s.Value == "" })
}
