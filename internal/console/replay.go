package console

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/chute/chute/internal/desk"
	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/record"
)

// replayView is what can be chosen for a replay and, once something is, its preview.
type replayView struct {
	Partners []string `json:"partners"`
	Routes   []string `json:"routes"`
	*desk.ReplayPlan
	// Version changes if the same choice would send something else.
	Version string `json:"version,omitempty"`

	Run     ledger.Run        `json:"-"`
	Choice  desk.ReplayChoice `json:"-"`
	Problem string            `json:"-"`
}

func (r replayView) title() string { return "Replay " + r.Run.Path() }

// Records is how many would be sent.
func (r replayView) Records() (sum int64) {
	for _, d := range r.Deliveries {
		sum += d.Written
	}
	return sum
}

func (v *visit) replayForm() (view, error) {
	run, err := v.findRun()
	if err != nil {
		return nil, err
	}
	sent, err := v.ViewRun(v.ctx, run)
	if err != nil {
		return nil, err
	}
	r := replayView{Run: sent.Run, Choice: desk.ReplayChoice{Partner: v.query("partner"), Route: v.query("route")}}
	for _, d := range sent.Deliveries {
		if d.State == ledger.Done {
			r.Partners, r.Routes = append(r.Partners, d.Partner), append(r.Routes, d.Route.Name)
		}
	}
	r.Partners, r.Routes = choices(r.Partners, r.Choice.Partner), choices(r.Routes, r.Choice.Route)
	if r.Choice == (desk.ReplayChoice{}) && v.query("all") != "true" {
		return r, nil
	}
	plan, err := v.planReplay(run, r.Choice)
	if err == nil {
		r.ReplayPlan, r.Version = plan, v.versionOf(plan, run.Flow)
	} else if !v.wantsJSON() {
		r.Problem, err = err.Error(), nil
	}
	return r, refuse(http.StatusConflict, err)
}

func choices(names []string, chosen string) []string {
	names = append(names, record.MaskCards(chosen))
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}

// planReplay reads the whole file, so it may take as long as the client cares to wait.
func (v *visit) planReplay(run ledger.Run, choice desk.ReplayChoice) (*desk.ReplayPlan, error) {
	plan, err := v.PlanReplay(v.r.Context(), run, choice)
	v.renewPatience()
	return plan, err
}

// versionOf has the definitions, since counts and totals don't show a changed value or the flow's own queue.
func (v *visit) versionOf(plan *desk.ReplayPlan, flow string) string {
	f, _ := v.Flow(flow) // the plan was made with it
	facts := []any{f.Pin()}
	for _, d := range plan.Deliveries {
		facts = append(facts, d.Partner, d.Route, d.Mapping, d.TargetSchema, d.Destination, d.Counts, d.Totals)
	}
	return v.console.handle(facts...)
}

// couldBeOfAPreview refuses an id from the future, as retention and recovery read a run's time from its id.
func couldBeOfAPreview(text string) bool {
	id, err := ulid.ParseStrict(text)
	return err == nil && id.Timestamp().Before(time.Now().Add(time.Hour))
}

func (v *visit) replay(in input) (outcome, error) {
	run, err := v.findRun()
	if err != nil {
		return outcome{}, err
	}
	choice := desk.ReplayChoice{Partner: in["partner"], Route: in["route"]}
	if v.about = append(v.about, "partner", record.Safe(choice.Partner), "route", record.Safe(choice.Route)); !couldBeOfAPreview(in["id"]) {
		return outcome{}, refuse(http.StatusBadRequest, errors.New("a replay needs the id that its preview gave"))
	} else if choice == (desk.ReplayChoice{}) && !in.isSet("all") {
		return outcome{}, refuse(http.StatusBadRequest, errors.New("say what to send again: a partner, a route, or all"))
	}
	f, err := v.Flow(run.Flow)
	if err == nil {
		err = v.CheckPeers(v.ctx, f)
	}
	if err != nil {
		return outcome{}, err
	}
	plan, err := v.planReplay(run, choice)
	if err != nil {
		return outcome{}, err
	}
	if version := v.versionOf(plan, run.Flow); cmp.Or(in["version"], version) != version {
		return outcome{}, errors.New("the routes or definitions have changed since the preview, so nothing was sent; preview it again")
	}
	plan.ID = in["id"]
	made, err := v.Replay(v.ctx, plan)
	v.about = append(v.about, "replay", made.ID)
	return outcome{Message: fmt.Sprintf("The replay is run %s.", made.ID), Run: made.ID, Location: "/runs/" + made.ID}, err
}
