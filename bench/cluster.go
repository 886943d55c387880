package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/chute/chute/internal/testkit/rig"
	"github.com/chute/chute/sqldb"
)

const (
	clusterSize = 3
	movedIn     = "Its work has moved after"
	sharesFirst = "Triggers of each daemon"
	sharesAfter = "Afterwards"
)

// clusterWorkloads need PostgreSQL's server, with pg_stat_statements.
func clusterWorkloads(o options) []workload {
	sharing := fmt.Sprintf("%d flows with a trigger and a queue each", o.sharedTriggers)
	small := func(files int) job { return job{files: files, rows: smallFileRows, perMessage: 1} }
	paced := func(j job) job { j.files, j.paced = o.pacedFiles, true; return j }
	return []workload{{
		name: "failover", title: "three daemons share " + sharing + ", and one fails", slow: true,
		job: small(o.sharedTriggers), columns: cellColumns(movedIn, sharesFirst, sharesAfter),
		contestants: []contestant{
			{name: "killed", method: failingOver(func(p *rig.Process) error { p.Kill(); return nil }), once: true},
			{name: "frozen", method: failingOver((*rig.Process).Freeze), once: true},
		},
	}, {
		name: "cluster-load", title: "what small files cost the ledger, when three daemons share " + sharing,
		job: small(o.files), columns: cellColumns(loadCells...),
		contestants: []contestant{
			{name: "all at once", method: loadingCluster, once: true},
			{name: "one at a time", method: loadingCluster, once: true, resize: paced},
		},
	}, {
		name: "cluster-idle", title: "what each idle daemon costs the ledger, with " + sharing, slow: true,
		columns: cellColumns(idleCells...),
		contestants: []contestant{
			{name: "one of 3", method: idlingCluster(clusterSize), once: true},
			{name: "one of 9", method: idlingCluster(3 * clusterSize), once: true},
		},
	}}
}

// cluster is daemons that share a ledger, a stream and an archive.
type cluster struct {
	*trial
	server  database // the one named postgres, whose queries are not the ledger's
	stream  *stream
	daemons []*rig.Process
}

func (t *trial) startCluster(ctx context.Context, size int) (c *cluster, err error) {
	c = &cluster{trial: t}
	if c.server, err = t.startDatabase(sqldb.Postgres, "-c shared_preload_libraries=pg_stat_statements -c max_connections=500"); err != nil {
		return nil, err
	}
	for _, statement := range []string{"CREATE EXTENSION pg_stat_statements", "CREATE DATABASE ledger"} {
		if _, err := c.server.ExecContext(ctx, statement); err != nil {
			return nil, err
		}
	}
	if c.stream, err = t.startStream(ctx); err != nil {
		return nil, err
	}
	if err := errors.Join(t.stage(), t.copyExample(), c.configure()); err != nil {
		return nil, err
	}
	for i := range size {
		name := fmt.Sprint("chute-", i+1)
		daemon, err := rig.Start(c.command(name, "run"), t.path(name+".log"))
		if err != nil {
			return nil, err
		}
		c.daemons, t.cleanups = append(c.daemons, daemon), append(t.cleanups, func() { daemon.Kill() })
	}
	return c, nil
}

func (c *cluster) configure() (err error) {
	ledger := strings.Replace(c.server.url, "/postgres?", "/ledger?", 1)
	settings := fmt.Appendf(nil, "data_dir: ${DATA_DIR}\narchive: {dir: archive}\ndatabase: %q\nnats: {url: %q}\nflows:\n", ledger, c.stream.url)
	for i := range c.sharedTriggers {
		settings = fmt.Appendf(settings, "  flow%[1]d: {trigger: {from: inbox/%[1]d, settle: 0s}, schema: card_transactions, "+
			"mapping: standard, target_schema: card_json, queue: %[2]s-%[1]d}\n", i, subject)
		err = errors.Join(err, os.Mkdir(filepath.Join(c.inbox(), fmt.Sprint(i)), 0o700))
	}
	return errors.Join(err, os.WriteFile(c.path("chute.yaml"), settings, 0o600))
}

func (c *cluster) command(dataDir string, args ...string) *exec.Cmd {
	return rig.Command(c.dir, []string{"DATA_DIR=" + dataDir, noConsole}, c.programs["chute"], args...)
}

// survivor is a daemon that no trial harms.
func (c *cluster) survivor() *rig.Process { return c.daemons[len(c.daemons)-1] }

// awaitShares returns how many triggers each daemon has, once so many daemons have them all and that holds still.
func (c *cluster) awaitShares(ctx context.Context, daemons int) (shares string, err error) {
	const still = 2 * time.Second // of which a daemon needs one to see that another has joined
	var since time.Time
	err = c.survivor().Until(ctx, 5*poll, func() (bool, error) {
		listed, err := rig.Output(c.command("asking", "daemons", "--json"))
		var counts []string
		total := 0
		for line := range bytes.Lines(listed) {
			var member struct{ Leases []string }
			err = errors.Join(err, json.Unmarshal(line, &member))
			others := slices.DeleteFunc(slices.Clone(member.Leases), func(name string) bool { return strings.HasPrefix(name, "trigger ") })
			count := len(member.Leases) - len(others)
			counts, total = append(counts, fmt.Sprint(count)), total+count
		}
		if now := strings.Join(counts, ", "); now != shares {
			shares, since = now, time.Now()
		}
		return len(counts) == daemons && total == c.sharedTriggers && time.Since(since) > still, err
	})
	return shares, err
}

// deliver drops the files on the triggers in turn, and checks that they arrive.
func (c *cluster) deliver(ctx context.Context) error {
	await := func(files int, every time.Duration) error {
		return c.survivor().Until(ctx, every, func() (bool, error) {
			length, err := c.stream.length(ctx)
			return length >= files*c.rows, err
		})
	}
	for i := range c.files {
		err := os.Rename(filepath.Join(c.staging(), fileName(i)), filepath.Join(c.inbox(), fmt.Sprint(i%c.sharedTriggers), fileName(i)))
		if err == nil && c.paced {
			err = await(i+1, pause)
		}
		if err != nil {
			return err
		}
	}
	return await(c.files, poll)
}

// failingOver times from a daemon's failure until a new file of every trigger is delivered.
func failingOver(fail func(*rig.Process) error) method {
	return func(ctx context.Context, t *trial) (m measurement, err error) {
		c, err := t.startCluster(ctx, clusterSize)
		if err != nil {
			return m, err
		}
		first, err := c.awaitShares(ctx, clusterSize)
		if err != nil {
			return m, err
		}
		failed := time.Now()
		if err := errors.Join(fail(c.daemons[0]), c.deliver(ctx)); err != nil {
			return m, err
		}
		after, err := c.awaitShares(ctx, clusterSize-1)
		if err != nil {
			return m, err
		}
		m, err = c.conclude(ctx, failed)
		m.cells = map[string]string{sharesFirst: first, sharesAfter: after, movedIn: fmt.Sprintf("%.1f s", m.elapsed.Seconds())}
		return m, err
	}
}

// conclude asks for no order, as each flow has its own.
func (c *cluster) conclude(ctx context.Context, started time.Time) (measurement, error) {
	c.mustBeInOrder = false
	m, err := c.trial.conclude(ctx, c.stream, usage{}, started)
	m.disordered = false
	return m, err
}
