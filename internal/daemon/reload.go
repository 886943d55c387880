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

// Reload makes Run read the project again, and returns when the new definitions
// are in use, or with the reason why the old ones stay.
func (d *Daemon) Reload(ctx context.Context) error {
	answer := make(chan error, 1)
	for asking := d.reloads; ; asking = nil {
		select {
		case asking <- answer:
		case err := <-answer:
			return err
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// reloaded returns the project as it is on disk, if that can be used.
func (d *Daemon) reloaded(ctx context.Context) (*project.Project, error) {
	next, err := project.Load(d.project.Dir)
	if err == nil && !reflect.DeepEqual(next.Stores, d.stores) {
		err = errors.New("data_dir, archive, database, nats and console change only with a restart")
	}
	if err == nil {
		d.db.Connect(next)
		err = d.routesBrokenBy(ctx, next)
	}
	if d.watch.reloadRefused.Store(err != nil); err != nil {
		d.log.Error("reload refused; the old definitions stay in use", "err", record.SafeLines(err.Error()))
	}
	return next, err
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
