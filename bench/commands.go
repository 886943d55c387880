package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"

	"github.com/chute/chute/internal/testkit/rig"
)

// use is one command in a day with the cards example.
type use struct {
	line   string // its arguments, in which $NAME is what an earlier command said
	says   string // a pattern for its output, whose named groups are remembered
	before func(*day, context.Context) error
}

// uses has every command, in an order in which each has something to do.
var uses = []use{
	{line: "version", says: "chute"},
	{line: "jsonschema", says: `"flows"`},
	{line: "demo", says: "5 files"},
	{line: "init", says: "4 routes"},
	{line: "test", says: "samples"},
	{line: "keys new", says: "Made key", before: (*day).configure},
	{line: "check", says: "4 routes"},
	{line: "infer samples/1-acme.csv", says: "sensitive"},
	{line: "validate samples/1-acme.csv --from card_transactions", says: "3 records"},
	{line: "convert samples/1-acme.csv - --to ndjson", says: "A-1003"},
	{line: "try samples/1-acme.csv", says: "A-1003"},
	{line: "runs list", says: `(?s)(?P<failed>01\w{24}).*?(?P<held>01\w{24}).*?(?P<done>01\w{24})`, before: (*day).takeSamples},
	{line: "runs show $done", says: "GLOBEX"},
	{line: "runs file $done", says: "GLOBEX"},
	{line: "alerts", says: "held"},
	{line: "alerts test", says: "webhook"},
	{line: "tail", says: "A-1003"},
	{line: "diff", says: "5 files"},
	{line: "routes set cards INITECH", says: "INITECH"},
	{line: "runs retry $held", says: "done"},
	{line: "runs dismiss $failed", says: "ismissed"},
	{line: "runs replay $done --all --yes", says: "done"},
	{line: "run --once", says: "finished"},
	{line: "routes list", says: "INITECH"},
	{line: "routes export", says: "INITECH"},
	{line: "routes delete cards INITECH", says: "INITECH"},
	{line: "routes import routes.csv", says: "Nothing to change"},
	{line: "routes history", says: "INITECH"},
	{line: "prune", says: "run"},
	{line: "keys add", says: `Added key (?P<key>\w+)`},
	{line: "keys rotate", says: "Encrypted"},
	{line: "keys list", says: "encrypts new files"},
	{line: "console", says: "http://", before: (*day).startDaemon},
	{line: "nats", says: "nats://"},
	{line: "database backup copy.db", says: "backed up"},
	{line: "database restore copy.db", says: "restored", before: func(d *day, _ context.Context) error { return d.stop() }},
	{line: "database recover --yes", says: "may send again"},
	{line: "keys abandon $key", says: "key", before: (*day).loseKey},
	{line: "database move", says: "runs", before: (*day).turnToPostgres},
	{line: "daemons", says: "daemon"},
}

func commandWorkload() workload {
	w := workload{
		name: "commands", title: "each command from its start to its end, on the cards example and its five samples", together: goThroughDay,
		columns: []column{
			{"Time", func(r *row, _ []*row) string { return milliseconds(r.elapsed(0.5)) }},
			{"Slowest", func(r *row, _ []*row) string { return milliseconds(r.elapsed(1)) }},
			peakColumn,
		},
	}
	for _, u := range uses {
		w.contestants = append(w.contestants, contestant{name: u.line, against: u.line})
	}
	return w
}

// day is the project that the commands share.
type day struct {
	sitting
	said map[string]string
}

func goThroughDay(ctx context.Context, t *trial) (map[string]measurement, error) {
	d, measured := &day{sitting{trial: t}, map[string]string{}}, map[string]measurement{}
	t.cleanups = append(t.cleanups, func() { _ = d.stop() })
	for _, u := range uses {
		used, err := d.do(ctx, u)
		if err != nil {
			return measured, fmt.Errorf("%s: %w", u.line, err)
		}
		measured[u.line] = measurement{usage: used}
	}
	return measured, nil
}

func (d *day) do(ctx context.Context, u use) (usage, error) {
	if u.before != nil {
		if err := u.before(d, ctx); err != nil {
			return usage{}, err
		}
	}
	used, err := d.chute(ctx, strings.Fields(os.Expand(u.line, func(name string) string { return d.said[name] }))...)
	if err != nil {
		return used, err
	}
	output, err := os.ReadFile(d.path("chute.log"))
	says := regexp.MustCompile(u.says)
	found := says.FindSubmatch(output)
	if found == nil {
		return used, errors.Join(fmt.Errorf("it says %.300q, without %#q", output, u.says), err)
	}
	for i, name := range says.SubexpNames() {
		d.said[name] = string(found[i])
	}
	return used, nil
}

func (d *day) configure(context.Context) error {
	webhook := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	d.cleanups = append(d.cleanups, webhook.Close)
	address, err := rig.FreeAddr()
	const more = "archive: {key_file: archive.key}\nretain: 400d\nnotify: [webhook: %q]\nnats: {listen: %q}\nconsole: {listen: 127.0.0.1:0}\n"
	settings := strings.Replace(exampleFile("chute.yaml"), "from: inbox", "from: inbox\n      settle: 0s", 1)
	return errors.Join(err, d.writeFiles(map[string]string{"chute.yaml": settings + fmt.Sprintf(more, webhook.URL, address)}))
}

func (d *day) takeSamples(ctx context.Context) error {
	err := os.CopyFS(d.inbox(), os.DirFS(d.path("samples")))
	_, _ = d.chute(ctx, "run", "--once") // it exits 1, as one sample fails and one is held
	return err
}

func (d *day) loseKey(ctx context.Context) error {
	_, err := d.chute(ctx, "keys", "new", "other.key")
	return errors.Join(err, os.Rename(d.path("other.key"), d.path("archive.key")))
}

func (d *day) turnToPostgres(ctx context.Context) error { return postgresLedger(ctx, d.trial, nil) }
