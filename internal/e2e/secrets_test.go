//go:build unix

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/chute/chute/internal/testkit/natstest"
	"github.com/chute/chute/internal/testkit/pgtest"
)

const card = "4111111111111111"

// shown is all that the commands say of the runs.
func (p *project) shown() string {
	text := p.must("runs", "list") + p.must("runs", "list", "--json")
	for _, run := range p.runs() {
		text += p.must("runs", "show", run.ID) + p.must("runs", "show", run.ID, "--json")
	}
	return text
}

func (p *project) contents(pattern string) (text string) {
	paths, _ := filepath.Glob(p.path(pattern))
	for _, path := range paths {
		content, err := os.ReadFile(path)
		check(p, err)
		text += string(content)
	}
	return text
}

func wantHidden(t *testing.T, where, text string, secrets ...string) {
	t.Helper()
	if text == "" {
		t.Errorf("there is nothing in %s", where)
	}
	for _, secret := range secrets {
		if at := strings.Index(text, secret); at >= 0 {
			t.Errorf("%s has %q", where, text[max(0, at-150):at+len(secret)])
		}
	}
}

func TestCardNumbersAndSensitiveFieldsAreMasked(t *testing.T) {
	t.Parallel()
	const pin = "pin-hunter2"
	p := newProject(t, setup{flow: "on_error: skip"}, "A")
	p.write("schemas/payment.yaml", "{format: csv, fields: {partner: string, id: string, amount: decimal, note: {type: string, sensitive: true}}}")
	p.write("mappings/m.yaml", "steps: [map: {id: id, number: int(lower(note))}]")
	p.route("B", "mapping", "m")
	const header = "partner,id,amount,note\n"
	p.drop("value.csv", header+"A,A1,1,\nA,A2,card "+card+",\n")
	p.drop("formula.csv", header+"B,B1,1,"+pin+"\n")
	p.drop("key.csv", header+card+",1,1,\n")
	p.drop("header.csv", card+",1,1,\n")
	p.drop("quote.csv", header+"A,\""+card+",1,\n")
	log := p.once(1)
	p.wantStates("done", "failed", "held", "failed", "failed")
	for where, text := range map[string]string{
		"the log": log, "the commands' output": p.shown(), "the ledger": p.contents(".chute/chute.db*"), "the reports": p.contents(".chute/archive/reports/*/*"),
	} {
		wantHidden(t, where, text, card, pin)
	}
}

func TestCardNumberInANameIsMaskedWhereItIsShown(t *testing.T) {
	t.Parallel()
	p := newProject(t, setup{}, card)
	d := p.start()
	stream := p.setStream(jetstream.StreamConfig{MaxMsgs: 1})
	p.drop(card+".csv", "partner,id,amount\n"+strings.Repeat(card+",1,1\n", 3))
	d.await("paused", "is full")
	p.purge(stream)
	d.await("run held")
	wantHidden(t, "the log", d.log.String(), card)
	wantHidden(t, "the commands' output", p.shown(), card)
}

func TestPasswordsAreNeverShownOrStored(t *testing.T) {
	t.Parallel()
	const password = "hunter2-hunter2"
	broker := natstest.Start(t, func(options *server.Options) { options.Username, options.Password = "chute", password })
	postgres := pgtest.Start(t)
	p := newProject(t, setup{
		nats: strings.Replace(broker.URL(), "//", "//chute:"+password+"@", 1), database: strings.Replace(postgres.NewDatabase(t), "@", ":"+password+"@", 1),
	})
	p.env = []string{"CLIENTS=" + p.database, "CHUTE_LOG_LEVEL=debug"}
	p.lookup = `key: partner, query: "SELECT 'q.A' AS queue WHERE :key = 'A'", database: "${CLIENTS}"`
	p.configure()
	p.drop("a.csv", payments("A1"))
	d := p.start()
	d.await("run done")
	wantList(t, "q.A", idsIn(natstest.ReadAll(t, broker.URL(), "q.A", nats.UserInfo("chute", password))), []string{"A1"})
	wantHidden(t, "the ledger", strings.Join(p.column("SELECT body FROM chute_definitions"), ""), password)
	wantHidden(t, "the commands' output", p.shown()+p.must("check"), password)
	wantHidden(t, "the daemon's notice", p.contents(".chute/daemon.json"), password)
	broker.Stop()
	p.drop("b.csv", payments("A2"))
	d.await("paused", "q.A")
	postgres.Stop()
	d.await("paused", "ledger")
	d.stop()
	wantHidden(t, "the log", d.log.String()+p.fails("run", "--once", "--timeout", "100ms")+p.fails("check"), password)
}
