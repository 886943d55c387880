package console

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/internal/desk"
	"github.com/chute/chute/internal/flow"
	"github.com/chute/chute/internal/project"
	"github.com/chute/chute/lookup"
	"github.com/chute/chute/record"
)

// shownRoute is a masked route, with handles for the row and for what it holds now.
type shownRoute struct {
	ID      string `json:"id,omitempty"`
	Version string `json:"version,omitempty"`
	lookup.Route
}

func (c *Console) showRoute(route lookup.Route) shownRoute {
	return shownRoute{c.handle(route.Key()), c.handle(route), desk.MaskedRoute(route)}
}

type routesView struct {
	Routes []shownRoute `json:"routes"`
	Page   window       `json:"page"`

	Flow, Partner string                         `json:"-"`
	Flows         []string                       `json:"-"` // that use the table
	Defaults      map[string]runctx.Placeholders `json:"-"` // by flow
}

func (routesView) title() string { return "Routes" }

func (v *visit) routedFlows() (names []string) {
	for _, f := range v.Flows {
		if f.UsesTable() {
			names = append(names, f.Name)
		}
	}
	return names
}

func (v *visit) routes() (view, error) {
	r := routesView{Routes: []shownRoute{}, Flow: v.query("flow"), Partner: v.query("partner"), Flows: v.routedFlows()}
	r.Defaults = map[string]runctx.Placeholders{}
	for _, f := range v.Flows {
		r.Defaults[f.Name] = f.Placeholders
	}
	routes, err := v.DB.Routes.List(v.ctx)
	if err != nil {
		return nil, err
	}
	routes = slices.DeleteFunc(routes, func(route lookup.Route) bool {
		return r.Flow != "" && route.Flow != r.Flow || r.Partner != "" && !strings.Contains(lookup.Fold(record.MaskCards(route.Partner)), lookup.Fold(r.Partner))
	})
	r.Page, err = cut(v, &routes, "skip", 2*pageRows)
	for _, route := range routes {
		r.Routes = append(r.Routes, v.console.showRoute(route))
	}
	return r, err
}

// edit is a change of a route, masked.
type edit struct {
	Time         time.Time    `json:"time,omitzero"`
	Author       string       `json:"author,omitempty"`
	DatabaseUser string       `json:"database_user,omitempty"`
	Action       string       `json:"action"`
	Flow         string       `json:"flow"`
	Route        string       `json:"route"`
	Differences  []difference `json:"differences"`
}

type difference struct {
	Column string `json:"column"`
	Old    string `json:"old"`
	New    string `json:"new"`
}

func showEdit(e lookup.Edit) edit {
	shown := edit{e.Time, record.Safe(e.Author), record.Safe(e.DatabaseUser), e.Action(), record.Safe(e.Route().Flow), e.Route().Label(), []difference{}}
	for _, d := range e.Differences() {
		shown.Differences = append(shown.Differences, difference{d.Column, record.MaskCards(d.Old), record.MaskCards(d.New)})
	}
	return shown
}

type historyView struct {
	Edits []edit `json:"edits"`
	Next  string `json:"next,omitempty"`

	lookup.HistoryFilter `json:"-"`
	Flows                []string `json:"-"`
}

func (historyView) title() string { return "History of routes" }

func (v *visit) history() (view, error) {
	before, err := v.before()
	if err != nil {
		return nil, err
	}
	return v.edits(lookup.HistoryFilter{Flow: v.query("flow"), Partner: v.query("partner")}, before, pageRows)
}

func (v *visit) edits(filter lookup.HistoryFilter, before int64, limit int) (historyView, error) {
	h := historyView{Edits: []edit{}, HistoryFilter: filter, Flows: v.routedFlows()}
	edits, err := v.DB.Routes.History(v.ctx, filter, before, limit+1)
	if len(edits) > limit {
		edits, h.Next = edits[:limit], v.here("before", edits[limit-1].ID)
	}
	for _, e := range edits {
		h.Edits = append(h.Edits, showEdit(e))
	}
	return h, err
}

// routeView is a route to add or to edit, with what it can name.
type routeView struct {
	shownRoute
	Edits        []edit   `json:"edits,omitempty"` // of its partner
	Flows        []string `json:"flows"`
	Mappings     []string `json:"mappings"`
	Schemas      []string `json:"schemas"`
	Destinations []string `json:"destinations"`

	Defaults *project.Flow `json:"-"` // nil where the flow is still to be chosen
	Run      string        `json:"-"` // that waits for the route
}

func (r routeView) title() string {
	if r.ID == "" {
		return "Add a route"
	}
	return "Route " + r.Label()
}

func (v *visit) routeForm(route shownRoute) routeView {
	r := routeView{
		shownRoute: route, Flows: v.routedFlows(), Run: record.Safe(v.query("run")),
		Mappings:     slices.Sorted(maps.Keys(v.Catalog.Texts.Mappings)),
		Schemas:      append(slices.Sorted(maps.Keys(v.Catalog.Texts.Schemas)), flow.BuiltInSchemas()...),
		Destinations: slices.Sorted(maps.Keys(v.Destinations)),
	}
	if r.ID == "" && len(r.Flows) == 1 {
		r.Flow = r.Flows[0]
	}
	if r.ID != "" || len(r.Flows) == 1 {
		r.Defaults, _ = v.Flow(r.Flow) // a route may name a flow that has gone
	}
	return r
}

func (v *visit) newRoute() (view, error) {
	return v.routeForm(shownRoute{Route: desk.MaskedRoute(lookup.NewRoute(v.query("flow"), v.query("partner")))}), nil
}

func (v *visit) route() (view, error) {
	route, err := v.findRoute("")
	if err != nil {
		return nil, err
	}
	r := v.routeForm(v.console.showRoute(route))
	h, err := v.edits(lookup.HistoryFilter{Flow: route.Flow, Partner: route.Partner}, newest, overviewRuns)
	r.Edits = h.Edits
	return r, err
}

// findRoute returns the route that the path names. If a version is given, the route must still have it.
func (v *visit) findRoute(version string) (lookup.Route, error) {
	routes, err := v.DB.Routes.List(v.ctx)
	if err != nil {
		return lookup.Route{}, err
	}
	i := slices.IndexFunc(routes, func(r lookup.Route) bool { return v.console.handle(r.Key()) == v.r.PathValue("route") })
	if i < 0 {
		return lookup.Route{}, refuse(http.StatusNotFound, errors.New("there is no such route; it may have been deleted, so look for it in the list"))
	}
	if version != "" && version != v.console.handle(routes[i]) {
		return routes[i], fmt.Errorf("route %s has been changed since you opened it, so nothing was saved; load the page again", routes[i].Label())
	}
	return routes[i], nil
}
