package console

import (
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

var routeKeys = strings.Join(lookup.Columns, " ") + " version create force dry_run run"

func (v *visit) setRoute(in input) (outcome, error) {
	columns := map[string]string{}
	for _, column := range lookup.Columns {
		if text, given := in[column]; given {
			columns[column] = text
		}
	}
	if v.r.PathValue("route") != "" {
		present, err := v.findRoute(in["version"])
		if err == nil {
			err = unmask(columns, present)
		}
		if err != nil {
			return outcome{}, err
		}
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

// unmask gives the columns their route's key, and puts back the card numbers that the form was given masked.
func unmask(columns map[string]string, present lookup.Route) error {
	for i, value := range present.Values() {
		column, whole := lookup.Columns[i], fmt.Sprint(value)
		text, given := columns[column]
		masked := record.MaskCards(whole)
		switch isKey := slices.Contains([]string{"flow", "partner_id", "name"}, column); {
		case given && text == masked, isKey && !given:
			columns[column] = whole
		case isKey && text != whole:
			return fmt.Errorf("a route's %s can't be changed; add another route, and delete this one", column)
		case masked != whole && strings.Contains(text, "****"):
			return fmt.Errorf("%s has a card number, which is shown masked; to change it, type the number in full", column)
		}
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
