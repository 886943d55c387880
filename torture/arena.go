package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/chute/chute/internal/testkit/pgtest"
	"github.com/chute/chute/internal/testkit/porttest"
	"github.com/chute/chute/internal/testkit/rig"
	"github.com/chute/chute/torture/input"
)

// arena is all that a run starts. Its own connections go through no proxy.
type arena struct {
	options
	files []*input.File
	root  string

	disk              *disk
	postgres          *pgtest.Server
	postgresAddr      string
	ledger, warehouse *sql.DB
	nats              rig.NATS
	js                jetstream.JetStream
	crew              []*daemon
	collector         *collector

	litter   int // hidden files left in the folder, as a daemon that lost its lease may
	troubles troubles
	cleanups []func() error
}

// troubles fail a run without ending it.
type troubles struct {
	mu  sync.Mutex
	all []error
}

func (t *troubles) add(err error) {
	if err != nil {
		log.Print(err)
		t.mu.Lock()
		defer t.mu.Unlock()
		t.all = append(t.all, err)
	}
}

func (a *arena) path(names ...string) string {
	return filepath.Join(a.root, filepath.Join(names...))
}

func (a *arena) open(ctx context.Context) error {
	for _, step := range []func(context.Context) error{a.makeFolders, a.build, a.startPostgres, a.startNATS, a.startDaemons} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (a *arena) atClose(cleanup func()) {
	a.cleanups = append(a.cleanups, func() error { cleanup(); return nil })
}

func (a *arena) close() (err error) {
	for _, cleanup := range slices.Backward(a.cleanups) {
		err = errors.Join(err, cleanup())
	}
	return err
}

func (a *arena) makeFolders(context.Context) error {
	parent, err := filepath.Abs(a.dir)
	if err != nil {
		return err
	}
	if a.root, err = os.MkdirTemp(parent, "chute-torture-"); err != nil {
		return err
	}
	a.cleanups = append(a.cleanups, func() error { return os.RemoveAll(a.root) }, a.saveLogs)
	if a.disk, err = newDisk(a.path("disk"), a.options); err != nil {
		return err
	}
	a.cleanups = append(a.cleanups, a.disk.close)
	if a.collector, err = startCollector(a.outbox(), a.disk.path("collected"), &a.troubles); err != nil {
		return err
	}
	a.atClose(a.collector.stop)
	return a.writeProject()
}

func (a *arena) saveLogs() error {
	if a.logs == "" {
		return nil
	}
	logs, err := filepath.Glob(a.path("*.log"))
	err = errors.Join(err, os.MkdirAll(a.logs, 0o700))
	for _, name := range logs {
		text, readErr := os.ReadFile(name)
		err = errors.Join(err, readErr, os.WriteFile(filepath.Join(a.logs, filepath.Base(name)), text, 0o600))
	}
	return err
}

func (a *arena) build(ctx context.Context) (err error) {
	args := []string{rig.NATSServer}
	if a.chute == "" {
		a.chute, args = a.path("bin", "chute"), append(args, rig.Chute)
	}
	if a.chute, err = filepath.Abs(a.chute); err != nil {
		return err
	}
	if a.without != "" {
		overlay, err := mutations[a.without].overlay(a.root)
		if err != nil {
			return err
		}
		args = slices.Insert(args, 0, overlay)
	}
	return rig.Build(ctx, a.path("bin"), args...)
}

func (a *arena) startPostgres(ctx context.Context) error {
	port, err := porttest.Find()
	if err != nil {
		return err
	}
	// No fault cuts PostgreSQL's power, so it need not sync.
	if a.postgres, err = pgtest.Launch(port, "-c fsync=off -c max_wal_size=128MB -c max_connections=200"); err != nil {
		return err
	}
	a.postgresAddr = fmt.Sprint("127.0.0.1:", port)
	a.atClose(a.postgres.Close)
	if a.ledger, err = a.connect(ctx, ledgerDatabase, "CREATE DATABASE "+warehouseDatabase); err == nil {
		a.warehouse, err = a.connect(ctx, warehouseDatabase, createTable)
	}
	return err
}

func (a *arena) connect(ctx context.Context, database, statement string) (*sql.DB, error) {
	db, err := sql.Open("postgres", a.postgres.URL(database))
	if err != nil {
		return nil, err
	}
	a.cleanups = append(a.cleanups, db.Close)
	_, err = db.ExecContext(ctx, statement)
	return db, err
}

func (a *arena) startNATS(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, patience, errors.New("the NATS cluster did not form"))
	defer cancel()
	if a.nats, err = rig.StartNATS(ctx, a.path("bin", "nats-server"), a.root, replicas); err != nil {
		return err
	}
	a.atClose(a.nats.Close)
	conn, err := nats.Connect(a.nats.URL(), nats.MaxReconnects(-1), nats.ReconnectBufSize(-1), nats.ReconnectWait(poll))
	if err != nil {
		return err
	}
	a.atClose(conn.Close)
	if a.js, err = jetstream.New(conn); err != nil {
		return err
	}
	return a.createStreams(ctx)
}
