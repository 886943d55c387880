package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/nats-io/nats.go/jetstream"
)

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
