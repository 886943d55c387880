package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/chute/chute/sqldb"
)

const slowSync = 10 * time.Millisecond

// route is a row of the partner table, with a queue of its own.
type route struct {
	partner, name, condition string
	takes                    func(card) bool // the condition in Go; nil takes all
	filter                   bool            // the condition is in a mapping, so other records are dropped and not held
}

func (r route) queue() string { return "cards." + r.partner + "-" + r.name }

// delivery is a case for the daemon: cards go through the mapping `standard`, by routes.
type delivery struct {
	deck   func(n int) card
	routes []route
	adjust func(ctx context.Context, t *trial, daemon *command) error // changes the project or the command, before either is used
}

func (d delivery) measure(ctx context.Context, t *trial) (m measurement, err error) {
	t.content = asCSV(d.deck)
	want, messages := d.expected(t.job)
	w, err := t.startWatcher(ctx, d.chute)
	if err != nil {
		return m, err
	}
	renamed, err := w.feed(ctx)
	if err == nil {
		err = w.awaitMessages(ctx, messages, poll)
	}
	if err == nil {
		m.usage, err = w.daemon.stop()
	}
	if err != nil {
		return m, err
	}
	got := tallies{}
	m.bytes = t.stagedBytes
	err = w.stream.visit(ctx, func(message jetstream.Msg, stored *jetstream.MsgMetadata) error {
		m.elapsed, m.bytes = stored.Timestamp.Sub(renamed[0]), m.bytes+int64(len(message.Data()))
		for line := range bytes.Lines(message.Data()) {
			got.add(message.Subject(), bytes.TrimSuffix(line, []byte("\n")))
		}
		return nil
	})
	return m, errors.Join(err, want.compare(got))
}

func (d delivery) chute(ctx context.Context, t *trial, url string) (command, error) {
	daemon := command{program: "chute", args: []string{"run"}}
	files, table := map[string]string{}, []byte("flow,partner_id,name,condition,mapping,queue\ncards,"+partner+",main,,,\n")
	for _, r := range d.routes {
		condition, mapping := r.condition, ""
		if r.filter {
			condition, mapping = "", r.name
			files["mappings/"+mapping+".yaml"] = beforeStandard("filter: " + r.condition)
		}
		table = fmt.Appendf(table, "cards,%s,%s,%s,%s,%s\n", r.partner, r.name, csvCell(condition), mapping, r.queue())
	}
	files["routes.csv"] = string(table)
	err := errors.Join(t.writeProject(url), t.writeFiles(files))
	if err == nil && d.adjust != nil {
		err = d.adjust(ctx, t, &daemon)
	}
	if err == nil {
		err = t.importRoutes(ctx)
	}
	return daemon, err
}

// expected is what each queue must get, and in how many messages altogether.
func (d delivery) expected(j job) (want tallies, messages int) {
	byPartner := map[string][]route{}
	for _, r := range d.routes {
		byPartner[r.partner] = append(byPartner[r.partner], r)
	}
	want = tallies{}
	var record []byte
	for file := range j.files {
		inFile := map[string]int{}
		for n := range j.rows {
			c := d.deck(1 + file*j.rows + n)
			record = c.result().appendJSON(record[:0])
			for _, r := range byPartner[c.partner] {
				if r.takes != nil && !r.takes(c) {
					continue
				}
				queue := r.queue()
				if inFile[queue]%j.perMessage == 0 {
					messages++
				}
				inFile[queue]++
				want.add(queue, record)
			}
		}
	}
	return want, messages
}

// tallies stand for each queue's records, in their order.
type tallies map[string]tally

type tally struct {
	records  int
	checksum uint32
}

func (t tallies) add(queue string, record []byte) {
	t[queue] = tally{t[queue].records + 1, crc32.Update(t[queue].checksum, crc32.IEEETable, record)}
}

func (t tallies) compare(got tallies) error {
	for queue, want := range t {
		if got[queue] != want {
			return fmt.Errorf("%s has %d records with the checksum %x, and should have %d with %x", queue, got[queue].records, got[queue].checksum, want.records, want.checksum)
		}
	}
	if len(got) != len(t) {
		return fmt.Errorf("%d queues have records, and only %d should", len(got), len(t))
	}
	return nil
}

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

func deliveryRows() []contestant {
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
		{name: "1,000 partners", against: byDaemon, method: delivery{deck: spreadOver(1000), routes: routesFor(1000, everything[0])}.measure, note: "mixed in one file, each with a queue"},
		{name: "10,000 routes, ten in use", against: byDaemon, method: delivery{deck: plain.deck, routes: routesFor(1000, byCode...)}.measure, note: "one partner's ten conditions, each with a queue"},
		{name: "10,000 routes, all in use", against: byDaemon, method: delivery{deck: spreadOver(1000), routes: routesFor(1000, byCode...)}.measure, note: "1,000 partners' ten conditions, each with a queue"},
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
		_, err = t.run(ctx, command{program: "chute", args: []string{"keys", "new"}})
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
