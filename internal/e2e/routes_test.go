//go:build unix

package e2e

import (
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

func TestHeldPartnerIsReleasedOnceItsRoutesAreQuiet(t *testing.T) {
	onBoth(t, func(t *testing.T, database string) {
		p := newProject(t, setup{database: database}, "A")
		d := p.start()
		p.drop("1.csv", payments("A1", "N1", "A2", "N2"))
		d.await("run held", "1.csv", "has no route")
		p.wantIDs("q.A", "A1", "A2")

		// A new file obeys at once, and a held one waits for the second half of the edit.
		p.route("n ", "queue", "q.N")
		p.drop("2.csv", payments("N3"))
		d.await("run done", "2.csv")
		edited := time.Now()
		p.route("n ", "name, queue", "copy", "q.copy")
		d.await("run done", "1.csv")
		if waited := time.Since(edited); waited < 10*time.Second {
			t.Errorf("it was released %s after the last edit", waited)
		}
		p.wantIDs("q.A", "A1", "A2")
		p.wantIDs("q.N", "N3", "N1", "N2")
		p.wantIDs("q.copy", "N1", "N2")
	})
}

func TestWhatHoldsAPartner(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		column string
		value  any
		reason string
	}{
		"a disabled route":            {"enabled", false, "disabled"},
		"a missing mapping":           {"mapping", "absent", "absent"},
		"a target that does not fit":  {"target_schema", "unfit", "does not fit"},
		"a broken condition":          {"condition", "amuont > 1", "amuont"},
		"a record that nothing takes": {"condition", `id != "N2"`, "line 4"},
		"broken vars":                 {"vars", "{", "vars"},
		"a wildcard for a queue":      {"queue", "q.>", "its queue"},
		"a stream that deletes":       {"queue", "work", "retention"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, setup{}, "*")
			p.write("schemas/unfit.yaml", "{format: json, fields: {other: {type: int, required: true}}}")
			p.setStream(jetstream.StreamConfig{Name: "WORK", Subjects: []string{"work"}, Retention: jetstream.WorkQueuePolicy})
			p.route("N", c.column, c.value)
			p.drop("a.csv", payments("N1", "A1", "N2"))
			p.once(1)
			p.once(1)
			wantText(t, p.wantStates("held")[0].Error, c.reason)
			p.wantIDs("q.*", "A1")

			p.sql("DELETE FROM partner_routes WHERE partner_id = 'N'") // so * serves it
			p.once(0)
			p.wantIDs("q.*", "A1", "N1", "N2")
		})
	}
}

func TestStrictOrder(t *testing.T) {
	onBoth(t, func(t *testing.T, database string) {
		p := newProject(t, setup{database: database, flow: "order: strict"}, "A", "B")
		p.route("C", "condition", `id != "C1"`)
		p.drop("1.csv", "partner,id,amount\nA,A1,x\n")
		p.drop("2.csv", payments("C1"))
		p.drop("3.csv", payments("A2", "B1", "C2"))
		p.drop("4.csv", payments("A3", "C3"))
		p.once(1)
		runs := p.wantStates("failed", "held", "held", "held")
		wantText(t, runs[3].Error, runs[0].ID)
		p.fails("runs", "retry", runs[3].ID)
		p.wantIDs("q.*", "B1")

		p.sql("UPDATE partner_routes SET condition = NULL")
		p.once(1)
		p.wantIDs("q.*", "B1", "C1", "C2", "C3")

		p.start()
		p.must("runs", "dismiss", runs[0].ID)
		p.running.await("run done", "4.csv")
		p.wantIDs("q.*", "B1", "C1", "C2", "C3", "A2", "A3")
		p.wantStates("dismissed", "done", "done", "done")
	})
}

func TestStrictOrderBehindAFileWhosePartnerIsUnknown(t *testing.T) {
	t.Parallel()
	p := newProject(t, setup{flow: "order: strict"}, "A")
	p.drop("1.csv", "client,id,amount\nA,A1,1\n")
	p.drop("2.csv", payments("A2"))
	p.once(1)
	failed := p.wantStates("failed", "held")[0]
	p.write("schemas/payment.yaml", "{format: csv, fields: {partner: {type: string, header: [partner, client]}, id: string}}")
	p.must("runs", "retry", failed.ID)
	p.once(0)
	p.wantIDs("q.A", "A1", "A2")
}

func TestTriggerNamesThePartnerAndItsRouteTheSchema(t *testing.T) {
	onBoth(t, func(t *testing.T, database string) {
		p := newProject(t, setup{database: database, trigger: `settle: 0s, match: "*/*.csv", partner: "{folder}"`}, "A")
		p.write("schemas/wide.yaml", "{format: fixed, fields: {partner: {type: string, width: 1}, id: {type: string, width: 2}}}")
		p.drop("a/1.csv", payments("A1"))
		p.drop("a/2.csv", payments("A2", "B1"))
		p.drop("w/3.csv", "WW1\nWW2\n")
		p.once(1)
		wantText(t, p.wantStates("done", "failed", "held")[1].Error, "line 3", `"B"`)
		p.route("W", "source_schema", "wide")
		p.once(0)
		p.wantIDs("q.A", "A1")
		wantList(t, "q.W", p.bodies("q.W"), []string{`{"partner":"W","id":"W1"}`, `{"partner":"W","id":"W2"}`})
	})
}

func TestUsersOwnQuery(t *testing.T) {
	onBoth(t, func(t *testing.T, database string) {
		p := newProject(t, setup{
			database: database, flow: "mapping: fee", lookup: `key: partner, query: "SELECT topic AS queue, rate FROM clients WHERE code = :key"`,
		})
		p.write("mappings/fee.yaml", "{vars: {rate: decimal}, steps: [map: {id: id, fee: amount * vars.rate}]}")
		p.drop("a.csv", payments("A1", "B1")+"x' OR '1'='1,X1,1\n")
		p.once(1)
		wantText(t, p.wantStates("held")[0].Error, "query failed")
		p.sql("CREATE TABLE clients (code TEXT, topic TEXT, rate NUMERIC)")
		p.sql("INSERT INTO clients VALUES ('A', 'q.all', 0.029), ('B', 'q.all', 2)")
		p.once(1)
		wantText(t, p.wantStates("held")[0].Error, "has no route")
		wantList(t, "q.all", p.bodies("q.all"), []string{`{"id":"A1","fee":0.029}`, `{"id":"B1","fee":2}`})
	})
}

func TestOnceEndsThoughAHeldPartnersRoutesNeverStayTheSame(t *testing.T) {
	t.Parallel()
	p := newProject(t, setup{lookup: `key: partner, query: "SELECT 'absent' AS mapping, random() AS salt WHERE :key = 'A'"`})
	p.drop("a.csv", payments("A1"))
	p.once(1)
	p.wantStates("held")
}
