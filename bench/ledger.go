package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/chute/chute/internal/project"
	"github.com/chute/chute/sqldb"
)

const (
	// probeTimes passes the five after which PostgreSQL may settle on one plan for a statement.
	probeTimes  = 9
	listedRuns  = 50
	daemonStart = "the daemon's start"

	historySettings = `database: %s
nats: {listen: "127.0.0.1:0"}
console: {listen: "127.0.0.1:0"}
flows:
  cards:
    {trigger: {from: inbox, match: "*.csv"}, schema: card_transactions, lookup: {key: partner_id}, mapping: standard, queue: "cards.{partner}"}
  payouts:
    {trigger: {from: staging, match: "*.csv"}, schema: card_transactions, lookup: {key: partner_id}, mapping: standard, queue: "payouts.{partner}"}
`
)

var (
	dialects  = []sqldb.Dialect{sqldb.SQLite, sqldb.Postgres}
	pastRunID = regexp.MustCompile(`01H\d{12}R+`)
)

// search is the flags of `runs list`, which are also the console's parameters.
type search map[string]string

func (p past) searches() map[string]search {
	daysAgo := func(days int) string { return p.end.AddDate(0, 0, -days).Format(time.RFC3339) }
	return map[string]search{
		"all":                          {},
		"failed":                       {"state": "failed"},
		"a busy partner's failed":      {"state": "failed", "partner": "ACME"},
		"a rare partner":               {"partner": "rare"},
		"an absent partner":            {"partner": "nobody"},
		"a small queue":                {"queue": "payouts.bank142"},
		"a day last year":              {"since": daysAgo(391), "until": daysAgo(390)},
		"part of an old name":          {"file": p.run(rareRun).file[16:]},
		"an absent name":               {"file": "bank150_settlement_2026123_1999999.csv"},
		"busy filters that never meet": {"flow": "payouts", "partner": "acme", "queue": "cards.acme", "state": "done", "file": "settlement"},
		"every filter":                 {"flow": "cards", "partner": "bank142", "queue": "cards.bank142", "state": "done", "file": "_20260", "since": daysAgo(399), "until": daysAgo(100)},
	}
}

// find lists the ids that a search must give.
func (p past) find(s search) (ids []string) {
	since, _ := time.Parse(time.RFC3339, s["since"])
	until, _ := time.Parse(time.RFC3339, cmp.Or(s["until"], "9999-01-01T00:00:00Z"))
	is := func(key, value string) bool { return s[key] == "" || strings.EqualFold(s[key], value) }
	for i := p.runs; i > 0 && len(ids) < listedRuns; i-- {
		if r := p.run(i); is("state", r.state) && is("flow", r.flow) && is("partner", r.partner) && is("queue", r.flow+"."+r.partner) &&
			(s["queue"] == "" || r.state == "done") && !r.started.Before(since) && r.started.Before(until) && strings.Contains(strings.ToLower(r.file), s["file"]) {
			ids = append(ids, r.id)
		}
	}
	return ids
}

// probe is one thing to time: a command, a page, or else the daemon's start.
type probe struct {
	name   string
	args   []string
	page   string
	search search // nil if its answer lists no runs
}

func (p past) probes() []probe {
	probes := []probe{
		{name: daemonStart},
		{name: "page: overview", page: "/"},
		{name: "page: overview of 90 days", page: "/?span=90d"},
		{name: "page: a done run", page: "/runs/" + p.run(2).id},
		{name: "page: a failed run", page: "/runs/" + p.run(3).id},
		{name: "page: replay", page: "/runs/" + p.run(2).id + "/replay"},
		{name: "page: routes", page: "/routes"},
		{name: "page: routes' history", page: "/routes/history"},
		{name: "page: try a file", page: "/try"},
		{name: "page: daemons", page: "/daemons"},
		{name: "page: metrics", page: "/metrics"},
	}
	var commands []probe
	searches := p.searches()
	for _, name := range slices.Sorted(maps.Keys(searches)) {
		query, args := url.Values{}, []string{"runs", "list", fmt.Sprint("--limit=", listedRuns)}
		for key, value := range searches[name] {
			query[key], args = []string{value}, append(args, "--"+key+"="+value)
		}
		probes = append(probes, probe{name: "page: runs, " + name, page: "/runs?" + query.Encode(), search: searches[name]})
		commands = append(commands, probe{name: "runs list: " + name, args: args, search: searches[name]})
	}
	return append(probes, commands...)
}

// historyWorkload has a row for each probe.
func historyWorkload(o options) workload {
	p := past{runs: max(o.rows, 2*rareRun), end: time.Now().Truncate(time.Second)}
	w := workload{
		name: "history", title: fmt.Sprintf("a ledger of %s runs, a tenth of them failed; commands are timed from their start", comma(p.runs)),
		together: p.measure,
	}
	for _, one := range p.probes() {
		w.contestants = append(w.contestants, contestant{name: one.name, against: one.name, once: true})
	}
	for i, database := range []string{"SQLite", "PostgreSQL"} {
		at := func(q float64) func(*row, []*row) string {
			return func(r *row, _ []*row) string {
				return milliseconds(quantile(r.delays()[i*probeTimes:][:probeTimes], q))
			}
		}
		w.columns = append(w.columns, column{database, at(0.5)}, column{"Slowest", at(1)})
	}
	return w
}

// measure returns each probe's times as delays, on one database and then on the other.
func (p past) measure(ctx context.Context, t *trial) (map[string]measurement, error) {
	if err := t.copyExample(); err != nil {
		return nil, err
	}
	var settings [][]byte
	var filling errgroup.Group
	for _, dialect := range dialects {
		d, err := t.startDatabase(dialect, "")
		if err != nil {
			return nil, errors.Join(err, filling.Wait())
		}
		settings = append(settings, fmt.Appendf(nil, historySettings+"data_dir: .%s\n", d.url, dialect))
		filling.Go(func() error { return p.fillAt(ctx, d.url, t.dir) })
	}
	probes, want := p.probes(), map[string][]string{}
	for _, s := range p.searches() {
		want[fmt.Sprint(s)] = p.find(s)
	}
	if err := filling.Wait(); err != nil {
		return nil, err
	}
	times := map[string]measurement{}
	for i, dialect := range dialects {
		if err := os.WriteFile(t.path("chute.yaml"), settings[i], 0o600); err != nil {
			return nil, err
		}
		s := &sitting{trial: t}
		t.cleanups = append(t.cleanups, func() { _ = s.stop() })
		for _, one := range probes {
			for range probeTimes {
				took, answer, err := s.try(ctx, one)
				if err == nil && one.search != nil {
					err = checkListed(answer, want[fmt.Sprint(one.search)])
				}
				if err != nil {
					return nil, fmt.Errorf("%s, on %s: %w", one.name, dialect, err)
				}
				times[one.name] = measurement{delays: append(times[one.name].delays, took)}
			}
		}
		if err := s.stop(); err != nil {
			return nil, err
		}
	}
	return times, nil
}

func (p past) fillAt(ctx context.Context, database, dir string) error {
	address, err := sqldb.ParseAddress(database, dir)
	if err != nil {
		return err
	}
	db, err := project.Stores{DataDir: dir, Database: address}.OpenDatabase(ctx)
	if err != nil {
		return err
	}
	defer db.Close()
	return p.fill(ctx, db)
}

func checkListed(answer []byte, want []string) error {
	got := slices.Compact(pastRunID.FindAllString(string(answer), -1))
	if got = got[:min(len(got), listedRuns)]; !slices.Equal(got, want) {
		return fmt.Errorf("it lists %d runs, beginning %q, and should list %d, beginning %q", len(got), got[:min(len(got), 1)], len(want), want[:min(len(want), 1)])
	}
	return nil
}
