package daemon

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/internal/archive"
	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/wait"
)

// Disk is the space of the disk that one of chute's folders is on.
type Disk struct {
	Store      string // archive or data
	Dir        string
	Free, Size uint64
}

// disks leaves out one that can't be measured. The work that needs it reports that.
func (d *Daemon) disks() (disks []Disk) {
	for _, disk := range []Disk{{Store: "data", Dir: d.stores.DataDir}, {Store: "archive", Dir: d.stores.ArchiveDir}} {
		var err error
		if disk.Free, disk.Size, err = archive.FreeIn(disk.Dir); err == nil {
			disks = append(disks, disk)
		}
	}
	return disks
}

func (s *shift) watchSpace(ctx context.Context) {
	for s.measureSpace(ctx); wait.For(ctx, looks*s.glance()) == nil; {
		s.measureSpace(ctx)
	}
}

// measureSpace notes the disks and the stream that are close to full.
func (s *shift) measureSpace(ctx context.Context) (low []ledger.Alert) {
	disks := s.disks()
	for _, disk := range disks {
		// An archive outside the data folder is shared, and all daemons see the same.
		subject := disk.Dir
		if disk.Store == "data" {
			subject += " on " + hostname()
		} else if below, err := filepath.Rel(s.stores.DataDir, disk.Dir); err == nil && filepath.IsLocal(below) && len(low) > 0 {
			continue
		}
		if disk.Free < disk.Size/20 || disk.Free/4 < uint64(s.stores.Reserve) {
			low = append(low, ledger.Alert{Kind: ledger.AlertSpace, Subject: subject, Message: fmt.Sprintf(
				"only %s of %s is free, and work stops at %s; make room, or set retain",
				definition.Size(disk.Free), definition.Size(disk.Size), definition.Size(s.stores.Reserve))})
		}
	}
	stream := "stream " + s.stores.NATS.Stream
	warning, err := s.broker.Space(ctx)
	if warning != "" {
		low = append(low, ledger.Alert{Kind: ledger.AlertSpace, Subject: stream, Message: warning})
	}
	s.watch.mu.Lock()
	defer s.watch.mu.Unlock()
	s.watch.disks = disks
	if i := slices.IndexFunc(s.watch.space, func(a ledger.Alert) bool { return a.Subject == stream }); err != nil && i >= 0 {
		low = append(low, s.watch.space[i]) // an outage of NATS makes no room
	}
	for _, alert := range low {
		if !slices.ContainsFunc(s.watch.space, func(a ledger.Alert) bool { return a.Subject == alert.Subject }) {
			message := "the disk is nearly full"
			if alert.Subject == stream {
				message = "the NATS stream is nearly full"
			}
			s.log.Warn(message, "subject", alert.Subject, "reason", alert.Message)
		}
	}
	s.watch.space = low
	return low
}
