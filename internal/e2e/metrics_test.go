//go:build unix

package e2e

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/internal/testkit/natstest"
)

func repoFile(t *testing.T, path string) string {
	text, err := os.ReadFile("../../" + path)
	check(t, err)
	return string(text)
}

func found(pattern, text string) (names []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		names = append(names, match[1])
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func TestMetricsAreThoseOfTheDocsAndTheRules(t *testing.T) {
	t.Parallel()
	nats := natstest.Start(t)
	p := newProject(t, setup{nats: nats.URL()}, "A")
	s := p.startConsole()
	shows := func(parts ...string) (metrics string) {
		t.Helper()
		eventually(t, strings.Join(parts, ", "), func() bool {
			metrics = s.get("/metrics")
			return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(metrics, part+"\n") })
		})
		return metrics
	}
	shows(`chute_runs_total{flow="pay",state="failed"} 0`, "chute_ready 1")
	p.drop("a.csv", payments("A1", "A2"))
	p.drop("4111111111111111.csv", "partner,id,amount\n4111111111111111,1,\n")
	p.drop("held.csv", payments("B1"))
	metrics := shows(`chute_runs_total{flow="pay",state="done"} 1`, `chute_runs{state="failed"} 1`, `chute_runs{state="held"} 1`, `chute_records_total{flow="pay"} 2`,
		`chute_run_duration_seconds_bucket{flow="pay",le="7200"} 1`, "chute_sent_messages_total 2", "chute_receipts_waiting 0", "chute_oldest_working_run_age_seconds 0")
	if strings.Contains(metrics, "411111111111") {
		t.Error("the metrics have a card number")
	}
	served := found(`# TYPE (chute_\w+)`, metrics)
	wantList(t, "docs/monitoring.md", found("(?m)^\\| `(chute_\\w+)`", repoFile(t, "docs/monitoring.md")), served)
	rules := repoFile(t, "deploy/prometheus/alerts.yaml")
	for _, name := range found(`(chute_\w+)`, rules) {
		if !slices.Contains(served, name) {
			t.Errorf("the rules name %s, which is not served", name)
		}
	}
	for _, selector := range found(`\{((?:kind|state)="\w+")\}`, rules) {
		wantText(t, metrics, selector)
	}

	p.write("chute.yaml", "nonsense")
	p.running.signal(syscall.SIGHUP)
	nats.Stop()
	shows("chute_last_reload_successful 0", "chute_nats_up 0", "chute_ready 0")
	nats.Restart()
	p.move("inbox", "away")
	shows("chute_ready 1", `inbox"} 0`) // one folder's outage leaves it ready

	t.Run("promtool", func(t *testing.T) {
		if _, err := exec.LookPath("promtool"); err != nil {
			t.Skip("promtool is not installed")
		}
		for _, args := range []string{"check metrics", "check rules alerts.yaml", "test rules alerts_test.yaml"} {
			command := exec.Command("promtool", strings.Fields(args)...)
			command.Dir, command.Stdin = "../../deploy/prometheus", strings.NewReader(metrics)
			if output, err := command.CombinedOutput(); err != nil {
				t.Errorf("promtool %s: %v\n%s", args, err, output)
			}
		}
	})
}

func TestTheRunbookIsComplete(t *testing.T) {
	runbook, rules := repoFile(t, "docs/runbook.md"), repoFile(t, "deploy/prometheus/alerts.yaml")
	section := func(title string) string {
		_, text, _ := strings.Cut(runbook, "\n## "+title+"\n")
		text, _, _ = strings.Cut(text, "\n## ")
		return text
	}
	const row = "(?m)^\\| `(\\w+)` \\|"
	source := repoFile(t, "internal/ledger/alerts.go") + repoFile(t, "internal/ledger/holds.go")
	kinds := found(`AlertKind = "(\w+)"`, source)
	wantList(t, "the states", found(row, section("States of a run")), slices.Sorted(slices.Values(ledger.RunStates)))
	wantList(t, "the holds", found(row, section("Holds")), found(`HoldKind = "(\w+)"`, source))
	wantList(t, "the alerts", found("### `(\\w+)`", section("Alerts")), kinds)
	wantList(t, "the rules", found(row, section("Prometheus alerts")), found(`alert: (\w+)`, rules))
	wantList(t, "the rules' tests", found(`alertname: (\w+)`, repoFile(t, "deploy/prometheus/alerts_test.yaml")), found(`alert: (\w+)`, rules))
	if len(kinds) != len(ledger.AlertKinds) {
		t.Errorf("AlertKinds lacks one of %v", kinds)
	}
}
