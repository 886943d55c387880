package console

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/chute/chute/internal/desk"
	"github.com/chute/chute/lookup"
	"github.com/chute/chute/record"
)

var routeKeys = strings.Join(lookup.Columns, " ") + " create force dry_run run"

func (v *visit) setRoute(in input) (outcome, error) {
	columns := map[string]string{}
	for _, column := range lookup.Columns {
		if text, given := in[column]; given {
			columns[column] = text
		}
	}
	if err := v.completeColumns(columns, in["version"]); err != nil {
		return outcome{}, err
	}
	o := desk.EditOptions{DryRun: in.isSet("dry_run"), Force: in.isSet("force"), OnlyAdd: in.isSet("create"), Author: actorOf(v.r).String()}
	changes, err := v.SetRoute(v.ctx, columns, o)
	v.about = append(v.about, "flow", record.Safe(columns["flow"]), "route", record.Safe(columns["partner_id"]+"/"+columns["name"]), "force", o.Force)
	if unfit, ok := errors.AsType[*desk.UnfitError](err); ok && len(v.ChangedFiles()) > 0 {
		err = fmt.Errorf("%w\nThe check went by the loaded definitions; those on disk differ, so a reload may help", unfit)
	}
	done := changed(changes, "/routes")
	if in["run"] != "" {
		done.Location = "/runs/" + url.PathEscape(in["run"])
	}
	if o.DryRun {
		done.Message, done.Location = "The route passes the check. Nothing was saved.", ""
	}
	return done, refuse(http.StatusUnprocessableEntity, err)
}

// completeColumns adds the key of the route that the path names, and undoes the masking of what was shown.
func (v *visit) completeColumns(columns map[string]string, version string) error {
	if v.r.PathValue("route") != "" {
		present, err := v.findRoute(version)
		if err != nil {
			return err
		}
		return cmp.Or(unmask(columns, present), keepKey(columns, present))
	}
	if looksMasked(columns["partner_id"]) {
		return errors.New("partner_id passes for a card number, so it is shown masked; type it in full")
	}
	named := lookup.NewRoute(strings.TrimSpace(columns["flow"]), columns["partner_id"])
	_ = named.Set("name", columns["name"]) // saving reports a bad one
	routes, err := v.DB.Routes.List(v.ctx)
	if i := slices.IndexFunc(routes, func(r lookup.Route) bool { return r.Key() == named.Key() }); i >= 0 {
		return unmask(columns, routes[i])
	}
	return err
}

func looksMasked(text string) bool { return strings.Contains(text, "****") }

// unmask puts back the card numbers of the columns that have come back as they were shown.
func unmask(columns map[string]string, present lookup.Route) error {
	for i, value := range present.Values() {
		column, whole := lookup.Columns[i], fmt.Sprint(value)
		switch text, masked := columns[column], record.MaskCards(whole); {
		case masked == whole:
		case text == masked:
			columns[column] = whole
		case looksMasked(text):
			return fmt.Errorf("%s has a card number, which is shown masked; to change it, type the number in full", column)
		}
	}
	return nil
}

func keepKey(columns map[string]string, present lookup.Route) error {
	for column, own := range map[string]string{"flow": present.Flow, "partner_id": present.Partner, "name": present.Name} {
		if text, given := columns[column]; given && text != own {
			return fmt.Errorf("a route's %s can't be changed; add another route, and delete this one", column)
		}
		columns[column] = own
	}
	return nil
}

func (v *visit) deleteRoute(in input) (outcome, error) {
	route, err := v.findRoute(in["version"])
	if err != nil {
		return outcome{}, err
	}
	v.about = append(v.about, "flow", record.Safe(route.Flow), "route", route.Label())
	changes, err := v.DeleteRoute(v.ctx, route, actorOf(v.r).String())
	return changed(changes, "/routes"), err
}

func changed(changes []lookup.Change, location string) outcome {
	done := outcome{Message: "There was nothing to change.", Location: location}
	for _, change := range changes {
		done.Changes = append(done.Changes, showEdit(lookup.Edit{Change: change}))
		done.Message = fmt.Sprintf("Route %s was %s.", change.Route().Label(), change.Action())
	}
	return done
}
