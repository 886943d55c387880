package flow

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/chute/chute/lookup"
	"github.com/chute/chute/record"
)

// Partner is one partner's share of a file.
type Partner struct {
	Key     string // see StoredKey
	Name    string // as its routes spell it, or else as the file does
	Records int64
	Routes  []lookup.Route
	// Hold says why none of the partner's records may be sent yet, or is empty.
	Hold       string
	Deliveries []*Delivery

	skipped  bool
	readable int64 // records that the source schema did not reject
}

// Fingerprint changes whenever the routes do.
func Fingerprint(routes []lookup.Route) string {
	text, _ := json.Marshal(append([]lookup.Route{}, routes...)) // plain strings can't fail
	return strconv.FormatUint(xxhash.Sum64(text), 16)
}

// meet returns the partner of a key, and looks it up the first time.
func (p *pass) meet(name string) (*Partner, error) {
	folded := lookup.Fold(name)
	if partner, ok := p.partners[folded]; ok {
		return partner, nil
	}
	if len(p.partners) >= p.flow.MaxPartners {
		return nil, &record.Error{
			Problem: fmt.Sprintf("the file has more than %d partners", p.flow.MaxPartners),
			Remedy:  "check that the lookup key is the right field, or raise the flow's max_partners",
		}
	}
	partner := &Partner{Name: strings.Clone(strings.TrimSpace(name))}
	folded = lookup.Fold(partner.Name) // the first may borrow from the batch
	partner.Key, p.partners[folded] = StoredKey(folded), partner
	if partner.skipped = p.job.Skip != nil && p.job.Skip(partner.Key); partner.skipped {
		p.result.Partners = append(p.result.Partners, partner)
		return partner, nil
	}
	var err error
	if p.job.Routes == nil {
		partner.Routes = []lookup.Route{lookup.NewRoute(p.flow.Name, lookup.Anyone)}
	} else if partner.Routes, err = p.job.Routes.Find(p.ctx, partner.Name); err != nil {
		return nil, err
	}
	p.result.Partners = append(p.result.Partners, partner)
	switch {
	// Under *, the key itself would go into the ledger, headers and names.
	case len(partner.Routes) == 0, partner.Routes[0].Partner == lookup.Anyone && p.flow.Lookup != nil && partner.Key != folded:
		partner.Hold = p.flow.noRoute(partner)
	case !slices.ContainsFunc(partner.Routes, func(r lookup.Route) bool { return r.Enabled }):
		partner.Hold = fmt.Sprintf("every route for %s is disabled; enable one", quoted(partner.Name))
	default:
		partner.Name = spelling(partner.Routes[0], partner.Name)
	}
	return partner, nil
}

func (f *Flow) noRoute(partner *Partner) string {
	remedy := fmt.Sprintf("add one with: chute routes set %s %s", f.Name, shellWord(record.Safe(partner.Name)))
	if f.Lookup.Query != "" {
		remedy = "add a row that the lookup query finds"
	}
	if partner.Key != lookup.Fold(partner.Name) {
		remedy = "as it passes for a card number, check the file; if it is right, add a route of its own and retry the run"
	}
	return fmt.Sprintf("partner %s has no route; %s", quoted(partner.Name), remedy)
}

// spelling is the partner as the route spells it, or for * as the file does.
func spelling(route lookup.Route, fromFile string) string {
	if route.Partner == lookup.Anyone {
		return fromFile
	}
	return route.Partner
}

func quoted(name string) string { return `"` + record.Show(name, false) + `"` }

// shellWord keeps a partner's text from becoming a command when a remedy is pasted.
func shellWord(text string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-."
	if strings.Trim(text, plain) != "" {
		text = "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
	}
	if strings.HasPrefix(strings.TrimPrefix(text, "'"), "-") {
		return "-- " + text
	}
	return text
}

// sourceSchemaOf lets a partner's routes overwrite the flow's schema, and holds
// the partner if they name none that can be used.
func (f *Flow) sourceSchemaOf(partner *Partner) string {
	if partner.Hold != "" {
		return f.Schema
	}
	name, err := f.sourceSchema(partner.Routes)
	if err != nil {
		partner.Hold = fmt.Sprintf("the routes for %s can't be used: %v", quoted(partner.Name), err)
	}
	return name
}

func (f *Flow) sourceSchema(routes []lookup.Route) (string, error) {
	var names []string
	for _, route := range routes {
		if name := cmp.Or(route.SourceSchema, f.Schema); route.Enabled && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	switch {
	case len(names) > 1:
		return "", fmt.Errorf("they read the file with different schemas, %q; give all the same source_schema", names)
	case len(names) == 0 || names[0] == "":
		return "", fmt.Errorf("flow %s has no schema; fill in their source_schema", f.Name)
	}
	_, err := f.Catalog.Source(names[0])
	return names[0], err
}

// dispatch gives the partner a delivery for each enabled route, or holds it.
func (p *pass) dispatch(partner *Partner) error {
	if partner.Hold != "" || partner.skipped {
		return nil
	}
	var deliveries []*Delivery
	for _, route := range partner.Routes {
		if !route.Enabled {
			continue
		}
		delivery, err := p.flow.newDelivery(p.input, route, p.job.Run, partner.Name)
		if err == nil && route.SourceSchema != "" && route.SourceSchema != p.result.Schema {
			err = errSourceSchemaTooLate
		}
		if _, outage := errors.AsType[*OutageError](err); outage {
			return err
		}
		if err != nil && p.flow.Lookup == nil {
			return record.AsError(err) // there is no route to mend
		}
		if err != nil {
			partner.Hold = fmt.Sprintf("route %s can't be used: %v", route.Label(), err)
			return nil
		}
		deliveries = append(deliveries, delivery)
	}
	for _, delivery := range deliveries {
		if delivery.mapping.InOrder() {
			delivery.progress = delivery.mapping.Start(&p.room)
		}
		var err error
		if delivery.Sink, err = p.job.Output(delivery); err != nil {
			return err
		}
	}
	partner.Deliveries = deliveries
	return nil
}
