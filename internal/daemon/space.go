package daemon

import (
	"context"
	"time"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/internal/archive"
)

const spacePoll = time.Minute

// watchSpace warns once each time that a disk or the stream gets close to full.
func (s *shift) watchSpace(ctx context.Context) {
	diskLow, streamLow := false, false
	s.every(ctx, spacePoll, "measuring free space", func() error {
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
		if warning, err := s.broker.Space(ctx); err == nil {
			if warning != "" && !streamLow {
				s.log.Warn("the NATS stream is nearly full", "warning", warning)
			}
			streamLow = warning != ""
		}
		return nil
	})
}
