//go:build unix

package e2e

import (
	"flag"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chute/chute/internal/testkit/browsertest"
)

var (
	screenshots = flag.String("screenshots", "", "save a picture of each page of the console in this `folder`")
	picture     = flag.Bool("picture", false, "rewrite docs/console.png")
)

// tour looks at pages, each wide and narrow.
type tour struct {
	*site
	*browsertest.Browser
}

func (t tour) visit(name, path string) {
	t.Helper()
	t.Open(t.url + path)
	t.Await(`document.querySelector("main, #signin:not([hidden])") && !document.querySelector("[data-soon]")`)
	t.look(name)
}

func (t tour) look(name string) {
	t.Helper()
	schemes := []string{"light"}
	if *screenshots != "" {
		schemes = append(schemes, "dark")
	}
	for _, width := range []int64{1280, 390} {
		for _, scheme := range schemes {
			t.Screen(width, 600, scheme)
			if over := browsertest.Eval[int64](t.Browser, "document.documentElement.scrollWidth") - width; over > 0 {
				t.Errorf("%s is %d pixels too wide for a window of %d", name, over, width)
			}
			if *screenshots != "" {
				t.Screen(width, min(browsertest.Eval[int64](t.Browser, "document.documentElement.scrollHeight"), 1900), scheme)
				t.Picture(filepath.Join(*screenshots, fmt.Sprintf("%s-%d-%s.png", name, width, scheme)))
			}
		}
	}
	if unnamed := browsertest.Eval[int](t.Browser, `[...document.querySelectorAll("input:not([type=hidden]), select, textarea")].filter(e => !e.labels.length).length`); unnamed > 0 {
		t.Errorf("%s has %d controls without a label", name, unnamed)
	}
	if heading := t.Text("h1"); heading == "" || strings.Contains(heading, "Error") {
		t.Errorf("%s is broken: %s", name, t.Text("body"))
	}
}

func TestConsolePagesFitWideAndNarrowWindows(t *testing.T) {
	t.Parallel()
	b, s := browsertest.Start(t), cardsConsole(t, setup{}, "alerts: {name: payments, unread: 1s}\n")
	pages := tour{s, b}
	sections := func(mood string) {
		for _, path := range []string{"/", "/runs", "/routes", "/routes/history", "/try", "/daemons"} {
			pages.visit(mood+strings.ReplaceAll(path, "/", "-"), path)
		}
	}
	pages.visit("signin", "/")
	s.browse(b)
	s.sql("DELETE FROM partner_routes")
	s.sql("DELETE FROM chute_routes_history")
	sections("empty")

	s.must("routes", "import", "routes.csv")
	s.dropSamples("1-acme.csv", "2-xyz.csv", "3-mixed.csv", "4-new-partner.csv", "5-bad-date.csv")
	if *picture {
		b.Open(s.url + "/runs/" + s.run("3-mixed.csv").ID)
		b.See("h1", "3-mixed.csv")
		b.Screen(1280, 760, "light")
		b.Picture("../../docs/console.png")
	}
	long := strings.Repeat("settlement_", 18) + ".csv"
	s.drop(long, cardHeader+strings.Repeat("ACME,A-9,4111111111111111,03/16/2026,twelve,usd,"+strings.Repeat("Corner", 50)+",5812,approved\nACME,A-9,cut short\n", 15))
	s.drop("again.csv", s.contents("samples/1-acme.csv"))
	s.awaitRest()
	s.must("routes", "set", "cards", "XYZ", "--vars", `{"fee_rate": 0.031}`, "--enabled=false")
	s.addPastActivity()
	s.write("mappings/standard.yaml", s.contents("mappings/standard.yaml")+"# edited\n")
	if *screenshots != "" {
		eventually(t, "an alert", func() bool { return strings.Contains(s.get("/"), "Unread") })
	}
	sections("busy")
	for name, file := range map[string]string{"done": "3-mixed.csv", "held": "4-new-partner.csv", "long": long, "duplicate": "again.csv"} {
		pages.visit("run-"+name, "/runs/"+s.run(file).ID)
	}
	pages.visit("run-failed", "/runs/"+s.run("5-bad-date.csv").ID)
	b.Click("button", "Retry")
	pages.look("retry")
	replay := "/runs/" + s.run("3-mixed.csv").ID + "/replay"
	pages.visit("replay-choice", replay)
	pages.visit("replay", replay+"?partner=ACME")
	pages.visit("route-new", "/routes/new")
	pages.visit("missing", "/runs/nothing")
	b.Press("gp")
	b.Click("a", "ACME/review")
	b.See("h1", "Route ACME/review")
	pages.look("route")
	b.Press("gt")
	b.Choose("[type=file]", s.path("samples/3-mixed.csv"))
	b.Click("button", "Try it")
	b.See("#trials", "would be delivered", "risk.review", `"card":"************1111"`)
	pages.look("tried")
	b.Press("?")
	b.See("dialog", "Appearance")
	pages.look("settings")
}

// addPastActivity gives the chart a day to draw.
func (s *site) addPastActivity() {
	for hour := int64(1); hour < 24; hour++ {
		s.sql(`INSERT INTO chute_activity (slot, done_files, done_records, failed_files, failed_records, held_files, held_records,
			duplicate_files, duplicate_records, dismissed_files, dismissed_records) VALUES (?, ?, ?, ?, 0, 0, 0, ?, 0, 0, 0)`,
			time.Now().Unix()/900-4*hour, 8+hour*7%19, 40_000+hour*hour*31_000%290_000, max(2-hour%9, 0), hour%5/4)
	}
}
