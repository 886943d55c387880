package main

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/chute/chute/wait"
)

var (
	loadCells = []string{"Files/s", "Write transactions a file", "Statements a file", "Write lock held a file", "Statements' time a file", "Most connections a daemon"}
	idleCells = []string{"Statements a second", "Write transactions a second", "Write lock held a second", "Statements' time a second", "Most connections"}
)

const (
	// Every write of the ledger begins by taking one lock.
	askStatements = `SELECT coalesce(sum(calls), 0), coalesce(sum(calls) FILTER (WHERE locking), 0), coalesce(sum(total_exec_time) FILTER (WHERE NOT locking), 0)
		FROM pg_stat_statements, LATERAL (SELECT query LIKE '%pg_advisory_xact_lock%' AS locking) l
		WHERE dbid = (SELECT oid FROM pg_database WHERE datname = 'ledger')`
	askLock = `SELECT count(*), (SELECT numbackends FROM pg_stat_database WHERE datname = 'ledger')
		FROM pg_locks WHERE locktype = 'advisory' AND granted AND classid = CAST(hashtext('chute write') AS oid)`
	lockSampling = 4 * time.Millisecond
)

// costs are what some work asked of the ledger's database.
type costs struct {
	statements, writes       float64
	elapsed, locked, running time.Duration
	connections              int
}

// meter gets the time under the write lock by sampling, and the rest from the server's own counts.
func (c *cluster) meter(ctx context.Context, work func() error) (used costs, err error) {
	ask, err := c.server.PrepareContext(ctx, askLock)
	if err != nil {
		return used, err
	}
	defer ask.Close()
	if _, err := c.server.ExecContext(ctx, "SELECT pg_stat_statements_reset()"); err != nil {
		return used, err
	}
	working, done := context.WithCancel(ctx)
	var group errgroup.Group
	var samples, held int
	group.Go(func() error {
		for ; samples == 0 || wait.For(working, lockSampling) == nil; samples++ {
			var holders, connections int
			if err := ask.QueryRowContext(ctx).Scan(&holders, &connections); err != nil {
				return err
			}
			held, used.connections = held+holders, max(used.connections, connections)
		}
		return nil
	})
	started := time.Now()
	group.Go(func() error {
		defer done()
		return work()
	})
	if err := group.Wait(); err != nil {
		return used, err
	}
	used.elapsed = time.Since(started)
	used.locked = used.elapsed * time.Duration(held) / time.Duration(samples)
	var running float64
	err = c.server.QueryRowContext(ctx, askStatements).Scan(&used.statements, &used.writes, &running)
	used.running = time.Duration(running * float64(time.Millisecond))
	return used, err
}

func share(d time.Duration, among float64) string {
	return milliseconds(time.Duration(float64(d) / among))
}

func (t *trial) startSharing(ctx context.Context, size int) (*cluster, error) {
	c, err := t.startCluster(ctx, size)
	if err == nil {
		_, err = c.awaitShares(ctx, size)
	}
	return c, err
}

func loadingCluster(ctx context.Context, t *trial) (m measurement, err error) {
	c, err := t.startSharing(ctx, clusterSize)
	if err != nil {
		return m, err
	}
	started := time.Now()
	used, err := c.meter(ctx, func() error {
		if err := c.deliver(ctx); err != nil {
			return err
		}
		return wait.For(ctx, time.Second/2) // for the writes that follow the last message
	})
	if err != nil {
		return m, err
	}
	m, err = c.conclude(ctx, started)
	files := float64(t.files)
	m.cells = cells(loadCells, figure(files/m.elapsed.Seconds()), figure(used.writes/files), figure(used.statements/files),
		share(used.locked, files), share(used.running, files), figure(float64(used.connections)/clusterSize))
	return m, err
}

func idlingCluster(size int) method {
	return func(ctx context.Context, t *trial) (m measurement, err error) {
		c, err := t.startSharing(ctx, size)
		if err != nil {
			return m, err
		}
		used, err := c.meter(ctx, func() error { return wait.For(ctx, t.idle/2) })
		daemonSeconds := used.elapsed.Seconds() * float64(size)
		m.cells = cells(idleCells, figure(used.statements/daemonSeconds), fmt.Sprintf("%.2f", used.writes/daemonSeconds),
			share(used.locked, daemonSeconds), share(used.running, daemonSeconds), figure(float64(used.connections)/float64(size)))
		return m, err
	}
}
