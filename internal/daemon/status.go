package daemon

import (
	"errors"
)

// Readiness says why the daemon can't work, if it can't.
func (d *Daemon) Readiness() error {
	if d.watch.stopping.Load() {
		return errors.New("chute is stopping")
	}
	return d.checkReserve()
}
