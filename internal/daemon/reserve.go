package daemon

import (
	"context"
	"fmt"
	"time"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/dynamic"
	"github.com/chute/chute/internal/archive"
)

// checkReserve keeps spools, sorts and the embedded server from filling the data
// folder's disk, on which the ledger and consumers' acknowledgements need room.
func (d *Daemon) checkReserve() error {
	free, _, err := archive.FreeIn(d.stores.DataDir)
	if reserve := d.stores.Reserve; err == nil && free < uint64(reserve) {
		return fmt.Errorf("only %s of the disk of %s is free, and archive.reserve keeps %s; make room",
			definition.Size(free), d.stores.DataDir, definition.Size(reserve))
	}
	return err
}

// roomToStart is what the ledger and the embedded server may need to mend themselves after a crash.
const roomToStart = 1 << 20

// awaitRoom makes a daemon that is to stay wait at its start for a full disk, as it would later.
func (d *Daemon) awaitRoom(ctx context.Context, patience time.Duration) error {
	check := func() error {
		free, _, err := archive.FreeIn(d.stores.DataDir)
		if err == nil && free < roomToStart {
			return fmt.Errorf("the disk of %s is full; make room", d.stores.DataDir)
		}
		return err
	}
	if patience > 0 {
		return check()
	}
	return d.outages.retry(ctx, "starting", check)
}

// reserveStride is how many bytes of messages go to the embedded server on one look at the disk.
const reserveStride = 1 << 20

// withinReserve makes deliveries stop part way at the reserve. They go on from there like after any outage.
func (d *Daemon) withinReserve(deliveries []dynamic.Delivery) []dynamic.Delivery {
	unchecked := new(int)
	for i := range deliveries {
		open := deliveries[i].Open
		deliveries[i].Open = func(ctx context.Context) (dynamic.Messages, error) {
			messages, err := open(ctx)
			return &reservedMessages{messages, d.checkReserve, unchecked}, err
		}
	}
	return deliveries
}

type reservedMessages struct {
	dynamic.Messages
	check     func() error
	unchecked *int
}

func (m *reservedMessages) Next() ([]byte, error) {
	const headers = 256 // about what the server stores with each message
	message, err := m.Messages.Next()
	if *m.unchecked += headers + len(message); *m.unchecked < reserveStride || err != nil {
		return message, err
	}
	*m.unchecked = 0
	return message, m.check()
}
