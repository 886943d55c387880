package daemon

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/chute/chute/internal/flow"
	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/lookup"
	"github.com/chute/chute/record"
)

// routeQuiet is how long a partner's routes must stay the same before its held
// files go by them, so that nobody's file meets half of an edit.
const routeQuiet = 10 * time.Second

// releaser remembers what it saw of the routes of held partners.
type releaser struct {
	seen map[ledger.Cause]sighting
}

type sighting struct {
	routes string
	since  time.Time
}

// holdFingerprint changes when preparing the partner again could end otherwise.
func (p *preparer) holdFingerprint(routes []lookup.Route) string {
	return flow.Fingerprint(routes) + "/" + p.pinHash
}

func (s *shift) releaseNow(ctx context.Context, quiet time.Duration) (released int, err error) {
	err = s.outages.retry(ctx, "looking for held runs to release", func() error {
		count, err := s.release(ctx, quiet)
		released += count
		return err
	})
	return released, err
}

// release lets held runs try again where something has changed for them.
func (s *shift) release(ctx context.Context, quiet time.Duration) (int, error) {
	var own []*preparer
	for _, p := range s.preparers {
		if p.book.Load() != nil || !s.member.hasCompany() {
			own = append(own, p)
		}
	}
	causes, err := s.db.Ledger.Causes(ctx)
	if err != nil {
		return 0, err
	}
	var over []ledger.Cause
	seen, failures := map[ledger.Cause]sighting{}, map[string]error{}
	for _, cause := range causes {
		p := s.preparers[cause.Flow]
		if !slices.Contains(own, p) || failures[cause.Flow] != nil {
			continue
		}
		var isOver bool
		if cause.Kind == ledger.HoldOrder {
			isOver, failures[cause.Flow] = p.wayIsClear(ctx, cause)
		} else {
			isOver, failures[cause.Flow] = s.releaser.routesHaveChanged(ctx, p, cause, quiet, seen)
		}
		if isOver {
			over = append(over, cause)
		}
	}
	if len(over) > 0 {
		if err := s.db.Ledger.Release(ctx, over); err != nil {
			return 0, err
		}
	}
	s.releaser = releaser{seen: seen}
	for _, p := range own {
		p.swept = true
	}
	for _, cause := range over {
		s.log.Info("trying held runs again", "flow", cause.Flow, "partner", record.Safe(cause.Partner))
		s.preparers[cause.Flow].wake.ring()
	}
	for _, failure := range failures {
		err = errors.Join(err, failure)
	}
	return len(over), err
}

func (p *preparer) wayIsClear(ctx context.Context, cause ledger.Cause) (bool, error) {
	if p.flow.Order != flow.OrderStrict {
		return true, nil
	}
	blocked, err := p.db.Ledger.Blocked(ctx, cause.Flow, cause.PartnerKey)
	return !blocked && err == nil, err
}

func (r *releaser) routesHaveChanged(
	ctx context.Context, p *preparer, cause ledger.Cause, quiet time.Duration, seen map[ledger.Cause]sighting,
) (bool, error) {
	if flow.StoredKey(cause.Partner) != cause.PartnerKey {
		return false, nil // its name is stored masked, so it can't be looked up
	}
	routes := []lookup.Route{lookup.NewRoute(cause.Flow, lookup.Anyone)}
	finder, err := p.db.Finder(ctx, p.flow)
	if finder != nil && err == nil {
		routes, err = finder.Find(ctx, cause.Partner)
	}
	if err != nil {
		return false, err
	}
	routesThen, definitionsThen, _ := strings.Cut(cause.Fingerprint, "/")
	now := flow.Fingerprint(routes)
	if now == routesThen {
		return definitionsThen != p.pinHash && len(routes) > 0 || cause.Kind == ledger.HoldQueue && !p.swept, nil
	}
	if seen[cause] = r.seen[cause]; seen[cause].routes != now {
		seen[cause] = sighting{routes: now, since: time.Now()}
	}
	return time.Since(seen[cause].since) >= quiet, nil
}
