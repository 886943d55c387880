package daemon

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/chute/chute/internal/project"
	"github.com/chute/chute/lookup"
	"github.com/chute/chute/record"
)

// reloaded returns the project as it is on disk, or nil if that can't be used.
func (d *Daemon) reloaded(ctx context.Context) *project.Project {
	next, err := project.Load(d.project.Dir)
	if err == nil && !reflect.DeepEqual(next.Stores, d.stores) {
		err = errors.New("data_dir, archive, database and nats change only with a restart")
	}
	if err == nil {
		d.db.Connect(next)
		err = d.routesBrokenBy(ctx, next)
	}
	if err != nil {
		d.log.Error("reload refused; the old definitions stay in use", "err", record.SafeLines(err.Error()))
		return nil
	}
	return next
}

// routesBrokenBy finds a partner whose routes work now and would not with next.
// One that is held already must not keep the others from new definitions.
func (d *Daemon) routesBrokenBy(ctx context.Context, next *project.Project) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	routes, err := d.db.Routes.List(ctx)
	if err != nil {
		return fmt.Errorf("the routes can't be read to check them: %w", err)
	}
	for _, index := range lookup.IndexByFlow(routes) {
		for _, own := range index {
			if err := next.CheckRoutes(own); err != nil && d.project.CheckRoutes(own) == nil {
				return err
			}
		}
	}
	return nil
}
