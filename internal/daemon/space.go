package daemon

import (
	"fmt"
	"time"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/internal/archive"
)

const spacePoll = time.Minute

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

// watchSpace warns once each time that a disk or the stream gets close to full.
func (s *shift) watchSpace() {
	diskLow, streamLow := false, false
	s.every(spacePoll, "measuring free space", func() error {
		low := false
		for _, dir := range []string{s.stores.ArchiveDir, s.stores.DataDir} {
			free, total, err := archive.FreeIn(dir)
			if err != nil {
				return err
			}
			if low = free < total/20 || free/4 < uint64(s.stores.Reserve); low {
				if !diskLow {
					s.log.Warn("the disk is nearly full; work stops at the reserve",
						"free", definition.Size(free), "reserve", definition.Size(s.stores.Reserve), "dir", dir)
				}
				break
			}
		}
		diskLow = low
		// The writers report an outage of NATS, when it matters.
		if warning, err := s.broker.Space(s.ctx); err == nil {
			if warning != "" && !streamLow {
				s.log.Warn("the NATS stream is nearly full", "warning", warning)
			}
			streamLow = warning != ""
		}
		return nil
	})
}
