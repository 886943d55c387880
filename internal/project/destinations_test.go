package project

import (
	"strings"
	"testing"

	"github.com/chute/chute/lookup"
)

func loadText(t *testing.T, text string) (*Project, error) {
	return Load(projectWith(t, FileName, text))
}

func wantMistake(t *testing.T, what string, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || err != nil && (!strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2")) {
		t.Errorf("%s\ngives %v\nwant %q", what, err, want)
	}
}

func TestMistakesInDestinations(t *testing.T) {
	const loop = "round for ever"
	for _, c := range []struct{ destinations, keys, other, want string }{
		{destinations: "d: outbox"},
		{destinations: "e: outbox", want: `unknown destination "d"`},
		{destinations: "d: outbox", keys: "queue: q", want: "both a queue and a destination"},
		{destinations: "d: {name: a.csv}", want: "needs `to`"},
		{destinations: "d: .chute/spool", want: "chute's own files"},
		{destinations: "d: {to: out, name: ../a.csv}", want: "stay below"},
		{destinations: "d: {to: out, name: '{stme}.csv'}", want: `"stem"`},
		{destinations: "d: {to: out, name: '{partner}.csv'}", want: "needs a lookup"},
		{destinations: "d: {to: out, name: '{name}'}", want: "name a target_schema"},
		{destinations: "d: {to: out, name: '{name}'}", keys: "target_schema: csv"},
		{destinations: "d: {to: out, key: [a]}", want: "only with a table"},
		{destinations: "d: {to: out, password: hunter2}", want: "no meaning"},
		{destinations: "d: {to: out, errors: d}", want: "among the good"},
		{destinations: "d: {to: out, errors: e}", want: `unknown destination "e"`},
		{destinations: "d: 'sftp://me:hunter2/x@127.0.0.1/in'", want: "must look like"},
		{destinations: "d: 'postgres://me:hunter2@127.0.0.1/db'", want: "#TABLE"},
		{destinations: "d: {to: 'sqlite:a.db#t', name: a.csv}", want: "only with a folder"},
		{destinations: "d: 'sqlite:a.db#t'", keys: "target_schema: csv", want: "remove the target_schema"},
		{destinations: "d: inbox", want: loop},
		{destinations: "d: {to: ., name: 'inbox/{stem}.CSV'}", want: loop},
		{destinations: "d: {to: inbox, name: '{stem}.xml'}"},
		{destinations: "d: inbox/sent"},
		{destinations: "d: {to: out, errors: e}, e: inbox", want: loop},
		{destinations: "d: middle, e: out", other: "trigger: middle, destination: e"},
		{destinations: "d: middle, e: inbox", other: "trigger: middle, destination: e", want: loop},
		{destinations: "d: middle", other: "trigger: {from: middle, after: move, move_to: inbox}, queue: q", want: loop},
	} {
		if c.other != "" {
			c.other = "b: {schema: csv, " + c.other + "}"
		}
		text := "{destinations: {" + c.destinations + "}, flows: {a: {trigger: {from: inbox, match: '*.csv'}, schema: csv, destination: d, " + c.keys + "}, " + c.other + "}}"
		_, err := loadText(t, text)
		wantMistake(t, text, err, c.want)
	}
}

func TestARouteNamesOnlyASafeDestinationOfTheProject(t *testing.T) {
	p, err := loadText(t, "{destinations: {back: inbox, out: outbox}, flows: {a: {trigger: inbox, schema: csv, lookup: {key: k}, queue: q}}}")
	if err != nil {
		t.Fatal(err)
	}
	for destination, want := range map[string]string{"out": "", "back": "round for ever", "/tmp": "unknown destination"} {
		route := lookup.NewRoute("a", "A")
		route.Destination = destination
		wantMistake(t, destination, p.CheckRoutes([]lookup.Route{route}), want)
		if route.Queue = "q"; want == "" {
			wantMistake(t, "both", p.CheckRoutes([]lookup.Route{route}), "both a queue and a destination")
		}
	}
}
