package metrics

import (
	"context"
	"errors"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/singleflight"

	"github.com/chute/chute/internal/daemon"
	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/record"
)

// ledgerPatience keeps a scrape from timing out with the database, just when it matters.
const ledgerPatience = 3 * time.Second

type collector struct {
	*daemon.Daemon
	asking singleflight.Group
}

// Describe implements prometheus.Collector. Which metrics there are depends on the moment.
func (c *collector) Describe(chan<- *prometheus.Desc) {}

type scrape chan<- prometheus.Metric

func (s scrape) add(m metric, value float64, labels ...string) {
	s <- prometheus.MustNewConstMetric(m.Desc, m.kind, value, labels...)
}

func one(yes bool) float64 {
	if yes {
		return 1
	}
	return 0
}

// Collect implements prometheus.Collector.
func (c *collector) Collect(to chan<- prometheus.Metric) {
	s, status := scrape(to), c.Status()
	c.addStatus(s, status)
	c.addProgress(s)
	if !status.DatabaseUp {
		return
	}
	select {
	case answer := <-c.asking.DoChan("", func() (any, error) { return c.readLedger() }):
		if answer.Err == nil {
			c.addLedger(s, answer.Val.(figures))
		}
	case <-time.After(ledgerPatience):
	}
}

func (c *collector) addStatus(s scrape, status daemon.Status) {
	s.add(buildInfo, 1, daemon.Version)
	s.add(ready, one(c.Readiness() == nil))
	s.add(databaseUp, one(status.DatabaseUp))
	s.add(natsUp, one(status.NATSUp))
	s.add(reloadOK, one(!status.ReloadRefused))
	s.add(paused, float64(status.Paused))
	s.add(diskReserve, float64(c.Project().Reserve))
	for _, disk := range status.Disks {
		s.add(diskFree, float64(disk.Free), disk.Store)
		s.add(diskSize, float64(disk.Size), disk.Store)
	}
	for source, health := range status.Triggers {
		name := record.Safe(source.Trigger)
		s.add(triggerUp, one(health.Problem == ""), source.Flow, name)
		if !health.Listed.IsZero() {
			s.add(triggerListed, float64(health.Listed.Unix()), source.Flow, name)
		}
	}
}

// addProgress gives every series from the start, or a first failure would be no increase.
func (c *collector) addProgress(s scrape) {
	s.add(bytesRead, float64(c.Progress.BytesRead.Load()))
	s.add(messagesSent, float64(c.Progress.MessagesSent.Load()))
	for _, f := range c.Project().Flows {
		tally := c.Progress.Flow(f.Name)
		for _, state := range []ledger.State{ledger.Done, ledger.Held, ledger.Failed, ledger.Duplicate} {
			s.add(runsTotal, float64(tally.Runs[state]), f.Name, string(state))
		}
		s.add(recordsTotal, float64(tally.Records), f.Name)
		s.add(rejected, float64(tally.Rejected), f.Name)
		buckets := map[float64]uint64{}
		for i, bound := range daemon.DurationBounds {
			buckets[bound] = tally.DoneWithin[i]
		}
		s <- prometheus.MustNewConstHistogram(runDuration, uint64(tally.Runs[ledger.Done]), tally.Seconds, buckets, f.Name)
	}
}

// figures is what a scrape needs from the ledger.
type figures struct {
	runs    map[ledger.State]int64
	oldest  ledger.Time
	alerts  []ledger.Alert
	backlog ledger.Backlog
}

func (c *collector) readLedger() (f figures, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), ledgerPatience)
	defer cancel()
	var errs [4]error
	book := c.Database().Ledger
	f.runs, errs[0] = book.Tally(ctx)
	f.oldest, errs[1] = book.OldestWorking(ctx)
	f.alerts, errs[2] = book.OpenAlerts(ctx)
	f.backlog, errs[3] = book.Backlog(ctx)
	return f, errors.Join(errs[:]...)
}

func (c *collector) addLedger(s scrape, f figures) {
	for _, state := range []ledger.State{ledger.Working, ledger.Held, ledger.Failed} {
		s.add(runs, float64(f.runs[state]), string(state))
	}
	s.add(oldestWorking, one(!f.oldest.IsZero())*time.Since(f.oldest.Time).Seconds())
	s.add(receipts, float64(f.backlog.Receipts))
	s.add(events, float64(f.backlog.Events))
	byKind, lateByFlow := map[ledger.AlertKind]float64{}, map[string]float64{}
	for _, alert := range f.alerts {
		byKind[alert.Kind]++
		lateByFlow[alert.Flow] += one(alert.Kind == ledger.AlertLate)
	}
	for _, kind := range ledger.AlertKinds {
		if !kind.OfRun() && kind != ledger.AlertDatabase {
			s.add(alerts, byKind[kind], string(kind))
		}
	}
	for _, flow := range c.Project().Flows {
		s.add(late, lateByFlow[flow.Name], flow.Name)
	}
}
