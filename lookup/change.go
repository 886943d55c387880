package lookup

import (
	"cmp"
	"context"
	"fmt"

	"github.com/chute/chute/sqldb"
)

// Change is one edit of the table. Old is nil for a new route, and New for a deleted one.
type Change struct {
	Old *Route `json:"old"`
	New *Route `json:"new"`
}

// Route is the route as it will be or, if deleted, as it was.
func (c Change) Route() Route { return *cmp.Or(c.New, c.Old) }

// Diff lists the changes that put the wanted routes among the present ones.
// With prune, they also delete all others.
func Diff(present, wanted []Route, prune bool) []Change {
	unmatched := map[Key]*Route{}
	for i, route := range present {
		unmatched[route.Key()] = &present[i]
	}
	var changes []Change
	for i, route := range wanted {
		if old := unmatched[route.Key()]; old == nil || *old != route {
			changes = append(changes, Change{Old: old, New: &wanted[i]})
		}
		delete(unmatched, route.Key())
	}
	for i, route := range present {
		if prune && unmatched[route.Key()] != nil {
			changes = append(changes, Change{Old: &present[i]})
		}
	}
	return changes
}

// ApplyAs makes the changes in one transaction. The history names their author.
func (t *Table) ApplyAs(ctx context.Context, author string, changes []Change) error {
	const sign = "UPDATE chute_routes_revision SET author = ?"
	return t.db.Write(ctx, func(tx sqldb.Queries) error {
		_, err := tx.Exec(ctx, sign, author)
		for i := 0; i < len(changes) && err == nil; i++ {
			err = changes[i].apply(ctx, tx)
		}
		if err == nil {
			_, err = tx.Exec(ctx, sign, "")
		}
		return err
	})
}

func (c Change) apply(ctx context.Context, tx sqldb.Queries) (err error) {
	if c.Old != nil {
		key := []any{c.Old.Flow, c.Old.Partner, c.Old.Name, c.Old.Name}
		if c.New != nil {
			var rows int
			if err := tx.Get(ctx, &rows, "SELECT count(*) FROM partner_routes"+ofKey, key...); err != nil {
				return err
			}
			// Plain SQL can spell one route's name in two ways. Both rows then make way for the new one.
			if rows == 1 {
				_, err = tx.Exec(ctx, updateRoute+ofKey, append(c.New.Values(), key...)...)
				return err
			}
		}
		_, err = tx.Exec(ctx, "DELETE FROM partner_routes"+ofKey, key...)
	}
	if c.New != nil && err == nil {
		_, err = tx.Exec(ctx, insertRoute, c.New.Values()...)
	}
	return err
}

// Action is added, changed or deleted.
func (c Change) Action() string {
	switch {
	case c.Old == nil:
		return "added"
	case c.New == nil:
		return "deleted"
	}
	return "changed"
}

// Difference is one column before and after a change.
type Difference struct{ Column, Old, New string }

// Differences lists the columns that a change has changed. An added or a
// deleted route is compared with one that has only its key.
func (c Change) Differences() (differences []Difference) {
	values := func(r *Route) []any {
		if r == nil {
			key := c.Route()
			r = &Route{Flow: key.Flow, Partner: key.Partner, Name: key.Name, Enabled: true}
		}
		return r.Values()
	}
	after := values(c.New)
	for i, old := range values(c.Old) {
		if old != after[i] {
			differences = append(differences, Difference{Columns[i], fmt.Sprint(old), fmt.Sprint(after[i])})
		}
	}
	return differences
}
