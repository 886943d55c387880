package desk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/chute/chute/internal/project"
	"github.com/chute/chute/lookup"
	"github.com/chute/chute/record"
)

// EditOptions says how routes are saved.
type EditOptions struct {
	DryRun  bool   // find the changes, and make none
	Prune   bool   // also delete every route that is not named
	Force   bool   // save routes that fail the check
	OnlyAdd bool   // refuse to change a route that is there
	Author  string // for the history
}

// UnfitError means that routes failed the check, so nothing was saved.
type UnfitError struct{ Problems error }

func (e *UnfitError) Error() string { return e.Problems.Error() }

// MaskedRoute is the route as it may be shown. A condition may well name a card.
func MaskedRoute(route lookup.Route) lookup.Route {
	for _, text := range []*string{
		&route.Flow, &route.Partner, &route.Name, &route.Condition, &route.Mapping, &route.TargetSchema,
		&route.Queue, &route.Destination, &route.Vars, &route.SourceSchema, &route.Fault,
	} {
		*text = record.MaskCards(*text)
	}
	return route
}

// SetRoute adds the route that flow, partner_id and name identify, or changes the other columns that are given.
func (d Desk) SetRoute(ctx context.Context, columns map[string]string, o EditOptions) ([]lookup.Change, error) {
	route := lookup.NewRoute(strings.TrimSpace(columns["flow"]), columns["partner_id"])
	if err := route.Set("name", columns["name"]); err != nil || route.Partner == "" {
		return nil, cmp.Or(err, errors.New("a route needs a partner"))
	}
	present, err := d.DB.Routes.List(ctx)
	if i := indexOf(present, route); i >= 0 && o.OnlyAdd {
		return nil, fmt.Errorf("flow %s has a route %s already; edit that, or give this one another name", route.Flow, route.Label())
	} else if i >= 0 {
		route = present[i]
		route.Fault = ""
	}
	if columns["queue"] != "" || columns["destination"] != "" {
		route.Queue, route.Destination = "", "" // one replaces the other
	}
	for column, text := range columns {
		if column != "partner_id" { // its spelling stays
			err = cmp.Or(err, route.Set(column, text))
		}
	}
	if err != nil {
		return nil, err
	}
	return d.saveRoutes(ctx, present, []lookup.Route{route}, o)
}

// DeleteRoute deletes the route that has the given one's key.
func (d Desk) DeleteRoute(ctx context.Context, route lookup.Route, author string) ([]lookup.Change, error) {
	present, err := d.DB.Routes.List(ctx)
	if err != nil {
		return nil, err
	}
	i := indexOf(present, route)
	if i < 0 {
		return nil, fmt.Errorf("flow %s has no route %s; see: chute routes list", route.Flow, route.Label())
	}
	changes := []lookup.Change{{Old: &present[i]}}
	return changes, d.DB.Routes.ApplyAs(ctx, author, changes)
}

// ImportRoutes adds and changes routes from a CSV file, all or none.
func (d Desk) ImportRoutes(ctx context.Context, path string, o EditOptions) ([]lookup.Change, error) {
	present, err := d.DB.Routes.List(ctx)
	if err != nil {
		return nil, err
	}
	wanted, err := project.ReadRoutes(path, present)
	if err != nil {
		return nil, err
	}
	return d.saveRoutes(ctx, present, wanted, o)
}

// RoutesAfterImport is the partner table, by flow, as an import would leave it, even one that fails the check.
func (d Desk) RoutesAfterImport(ctx context.Context, path string, prune bool) (map[string]lookup.Index, error) {
	present, err := d.DB.Routes.List(ctx)
	if err != nil {
		return nil, err
	}
	routes, err := project.ReadRoutes(path, present)
	if !prune {
		routes = append(withoutKeysOf(routes, present), routes...)
	}
	return lookup.IndexByFlow(routes), err
}

// withoutKeysOf returns the routes of present that none of wanted would replace.
func withoutKeysOf(wanted, present []lookup.Route) []lookup.Route {
	replaced := map[lookup.Key]bool{}
	for _, route := range wanted {
		replaced[route.Key()] = true
	}
	return slices.DeleteFunc(slices.Clone(present), func(r lookup.Route) bool { return replaced[r.Key()] })
}

func indexOf(routes []lookup.Route, like lookup.Route) int {
	return slices.IndexFunc(routes, func(r lookup.Route) bool { return r.Key() == like.Key() })
}

// saveRoutes checks the partners that the wanted routes touch, and writes what differs.
func (d Desk) saveRoutes(ctx context.Context, present, wanted []lookup.Route, o EditOptions) ([]lookup.Change, error) {
	if !o.Force {
		touched := map[[2]string]bool{}
		for _, route := range wanted {
			touched[[2]string{route.Flow, lookup.Fold(route.Partner)}] = true
		}
		siblings := slices.DeleteFunc(withoutKeysOf(wanted, present), func(r lookup.Route) bool {
			return o.Prune || !touched[[2]string{r.Flow, lookup.Fold(r.Partner)}]
		})
		if err := d.CheckRoutes(append(siblings, wanted...)); err != nil {
			return nil, &UnfitError{err}
		}
	}
	changes := lookup.Diff(present, wanted, o.Prune)
	if o.DryRun {
		return changes, nil
	}
	return changes, d.DB.Routes.ApplyAs(ctx, o.Author, changes)
}
