package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/chute/chute/sqldb"
)

const slowSync = 10 * time.Millisecond

// routesFor gives each of some partners the same routes.
func routesFor(partners int, each ...route) (all []route) {
	for i := range partners {
		for _, r := range each {
			r.partner = partnerName(i)
			all = append(all, r)
		}
	}
	return all
}

func deliveryRows(partners int) []contestant {
	const byDaemon, inSmallFiles = "cards by the daemon", "cards in small files"
	var everything, byCode []route
	for i := range int64(10) {
		name, from, to := fmt.Sprint("r", i), 1000+900*i, 1900+900*i
		everything = append(everything, route{name: name})
		byCode = append(byCode, route{
			name: name, condition: fmt.Sprintf("mcc >= %d and mcc < %d", from, to),
			takes: func(c card) bool { return c.merchant.mcc >= from && c.merchant.mcc < to },
		})
	}
	cards := delivery{routes: []route{{partner: "BANK", name: "main"}}, deck: func(n int) card {
		c := cardAt(n)
		c.partner = "BANK" // the usual one has the warm-up's route
		return c
	}}
	plain := delivery{deck: spreadOver(1), routes: routesFor(1, everything[0])}
	with := func(adjust func(context.Context, *trial, *command) error) method {
		return delivery{plain.deck, plain.routes, adjust}.measure
	}
	small := func(j job) job {
		return job{files: max(1, j.rows/10/smallFileRows), rows: smallFileRows, perMessage: 1}
	}
	singly := func(j job) job { j.perMessage = 1; return fifth(j) }
	const slowed = "strace delays each fsync and fdatasync of chute's process, and not the NATS server's"
	return []contestant{
		{name: byDaemon, against: byDaemon, method: cards.measure, note: "as W2"},
		{name: "varied cards by the daemon", against: byDaemon, method: plain.measure},
		{name: "a message each", against: byDaemon, method: plain.measure, resize: singly, note: "as W1, where the server sets the pace"},
		{name: comma(partners) + " partners", against: byDaemon, method: delivery{deck: spreadOver(partners), routes: routesFor(partners, everything[0])}.measure, note: "mixed in one file, each with a queue"},
		{name: comma(10*partners) + " routes, ten in use", against: byDaemon, method: delivery{deck: plain.deck, routes: routesFor(partners, byCode...)}.measure, note: "one partner's ten conditions, each with a queue"},
		{name: comma(10*partners) + " routes, all in use", against: byDaemon, method: delivery{deck: spreadOver(partners), routes: routesFor(partners, byCode...)}.measure, note: "every partner's ten conditions, each with a queue"},
		{name: "fan-out to ten queues", against: byDaemon, byByte: true, method: delivery{deck: plain.deck, routes: routesFor(1, everything...)}.measure, resize: fifth},
		{name: "PostgreSQL ledger", against: byDaemon, method: with(postgresLedger)},
		{name: "encrypted archive", against: byDaemon, method: with(encryptedArchive)},
		{name: "10 ms sync", against: byDaemon, method: with(slowDisk), note: slowed},
		{name: "one row by the daemon", against: byDaemon, method: plain.measure, resize: oneRow, note: "all that a file costs"},
		{name: inSmallFiles, against: inSmallFiles, method: cards.measure, resize: small, note: "as W3"},
		{name: "PostgreSQL ledger, small files", against: inSmallFiles, method: with(postgresLedger), resize: small},
		{name: "encrypted archive, small files", against: inSmallFiles, method: with(encryptedArchive), resize: small},
		{name: "10 ms sync, small files", against: inSmallFiles, method: with(slowDisk), resize: small, note: slowed},
	}
}

func postgresLedger(_ context.Context, t *trial, _ *command) error {
	d, err := t.startDatabase(sqldb.Postgres, "")
	if err != nil {
		return err
	}
	return t.addSetting("database: " + d.url)
}

func encryptedArchive(ctx context.Context, t *trial, _ *command) error {
	err := t.addSetting("archive: {key_file: archive.key}")
	if err == nil {
		_, err = t.chute(ctx, "keys", "new")
	}
	return err
}

// slowDisk has the kernel stop chute for those two calls alone. With -D, chute stays the launcher's own child.
func slowDisk(_ context.Context, t *trial, daemon *command) error {
	const calls = "fsync,fdatasync"
	options := fmt.Sprintf("-D -f --seccomp-bpf -o syncs.log -e signal=none -e trace=%s -e inject=%[1]s:delay_exit=%d", calls, slowSync.Microseconds())
	daemon.program, daemon.args = "strace", append(strings.Fields(options), t.programs["chute"], "run")
	return t.find("strace", "strace")
}
