package daemon

import (
	"fmt"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/internal/archive"
)

// checkReserve keeps spools and the embedded server from filling the data
// folder's disk, which would stop the stream until a restart.
func (d *Daemon) checkReserve() error {
	free, _, err := archive.FreeIn(d.stores.DataDir)
	if reserve := d.stores.Reserve; err == nil && free < uint64(reserve) {
		return fmt.Errorf("only %s of the disk of %s is free, and archive.reserve keeps %s; make room",
			definition.Size(free), d.stores.DataDir, definition.Size(reserve))
	}
	return err
}
