//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"math/big"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/chute/chute/internal/testkit/ftptest"
	"github.com/chute/chute/internal/testkit/pgtest"
	"github.com/chute/chute/internal/testkit/porttest"
	"github.com/chute/chute/internal/testkit/proxytest"
	"github.com/chute/chute/internal/testkit/smbtest"
	"github.com/chute/chute/internal/testkit/sshtest"
)

const idAndAmount = "steps: [{map: {id: id, amount: amount}}]"

// warehouse is a database of the users' own, with the methods of a project's.
func warehouse(t *testing.T, database string, statements ...string) *project {
	w := &project{T: t, setup: setup{database: database}}
	for _, statement := range statements {
		w.sql(statement)
	}
	return w
}

// noNATS is a loopback address at which nothing answers.
func noNATS(t *testing.T) string { return fmt.Sprint("nats://127.0.0.1:", porttest.Free(t)) }

func (p *project) wantFile(name, want string) {
	p.Helper()
	if got := p.contents(name); got != want {
		p.Errorf("%s has %q, want %q", name, got, want)
	}
}

func (p *project) awaitFile(name string) {
	p.Helper()
	eventually(p, name, func() bool {
		_, err := os.Stat(p.path(name))
		return err == nil
	})
}

func TestAllowanceExample(t *testing.T) {
	t.Parallel()
	p := emptyProject(t, setup{nats: noNATS(t)})
	p.must("init", "--example", "allowance")
	check(t, os.CopyFS(p.path("inbox"), os.DirFS(p.path("samples"))))
	p.must("check")
	wantText(t, p.must("try", "samples/primary.xlsx"), "primary-summary.xlsx", "238.72")
	p.once(0)
	var expected map[string]map[string]json.Number
	check(t, json.Unmarshal([]byte(p.contents("expected.json")), &expected))
	wantList(t, "the outbox", p.list("outbox"), []string{"high-school-summary.xlsx", "primary-summary.xlsx", "secondary-summary.xlsx"})
	for name, fields := range expected {
		var got map[string]json.Number
		check(t, json.Unmarshal([]byte(p.must("convert", "outbox/"+name, "-", "--to", "ndjson")), &got))
		for field, want := range fields {
			exact, _ := new(big.Rat).SetString(want.String())
			if value, ok := new(big.Rat).SetString(got[field].String()); !ok || value.Cmp(exact) != 0 {
				t.Errorf("%s has %s %s, want %s", name, field, got[field], want)
			}
		}
	}
}

func TestOneFileFansOutAndAnOutageHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	sshd, postgres := sshtest.Start(t), pgtest.Start(t)
	line, database := proxytest.New(t, sshd.Addr()), postgres.NewDatabase(t)
	p := newProject(t, setup{}, "A")
	p.top = fmt.Sprintf(`destinations: {books: "%s#paid", copies: {to: outbox, name: "{partner}/{stem}.csv"},
		bank: {to: %q, name: "{stem}.csv", key_file: %q, host_key: %s}}`, database, sshd.URL(line.Addr(), p.path("bank")), sshd.KeyFile, sshd.Fingerprint())
	p.configure()
	p.write("mappings/short.yaml", idAndAmount)
	for _, name := range []string{"books", "copies", "bank"} {
		p.must("routes", "set", "pay", "A", "--name", name, "--mapping", "short", "--destination", name)
	}
	wantText(t, p.must("check"), "destination bank: sftp://", "destination books: postgres://", "destination copies")
	d := p.start()
	p.drop("1 Jan. 2026.csv", payments("A1", "A2"))
	d.await("run done")
	p.wantFile("bank/1 Jan. 2026.csv", "id,amount\nA1,1\nA2,1\n")
	p.wantFile("outbox/A/1 Jan. 2026.csv", "id,amount\nA1,1\nA2,1\n")
	wantText(t, p.must("runs", "list", "--queue", "bank"), "1 Jan. 2026.csv")
	wantText(t, p.must("runs", "show", p.runs()[0].ID), "books, set by route A/books", "A/1 Jan. 2026.csv")

	// Even a daemon that starts during the outages goes on with the rest.
	d.stop()
	line.SetDown(true)
	postgres.Stop()
	p.start()
	for _, id := range []string{"A3", "A4"} {
		p.drop(id+".csv", payments(id))
		p.awaitFile("outbox/A/" + id + ".csv")
	}
	eventually(t, "the queue", func() bool { return len(p.bodies("q.A")) == 4 })
	p.running.kill()
	p.start()
	line.SetDown(false)
	p.awaitFile("bank/A4.csv")
	p.wantStates("done", "working", "working")
	postgres.Resume()
	p.awaitRest()
	p.wantAllDone(3)
	p.wantIDs("q.A", "A1", "A2", "A3", "A4")
	wantList(t, "the table", warehouse(t, database).column("SELECT id FROM paid ORDER BY ctid"), []string{"A1", "A2", "A3", "A4"})
	wantList(t, "the server's folder", p.list("bank"), []string{"1 Jan. 2026.csv", "A3.csv", "A4.csv"})
}

func TestFilesGoToFTPAndSMBWithoutNATSAndSecretsStayOut(t *testing.T) {
	t.Parallel()
	ftp, samba := ftptest.StartVsftpd(t, ftptest.Options{Scheme: "ftpes"}), smbtest.Start(t)
	p := newProject(t, setup{nats: noNATS(t)})
	p.top = fmt.Sprintf(`destinations: {f: {to: "ftpes://%s:%s@%s/~/in", ca_file: %q, name: pay.csv}, s: {to: %q, name: pay.csv, %s}}`,
		ftptest.User, url.PathEscape(ftptest.Password), ftp.Address, ftp.CAFile, samba.URL(samba.Addr(), p.path("share")), samba.Keys())
	p.configure()
	p.write("mappings/short.yaml", idAndAmount)
	p.route("A", "name, mapping, destination", "f", "short", "f")
	p.route("A", "name, mapping, destination", "s", "short", "s")
	p.drop("1.csv", payments("A1"))
	p.drop("2.csv", payments("A2"))
	log := p.once(0)
	check(t, os.Symlink(filepath.Join(ftp.Home, "in"), p.path("ftp")))
	for i, dir := range []string{"ftp", "share"} {
		second := fmt.Sprintf("pay-%s.%d.csv", p.run("2.csv").ID, i+1)
		wantList(t, dir, p.list(dir), []string{second, "pay.csv"})
		p.wantFile(dir+"/pay.csv", "id,amount\nA1,1\n")
		p.wantFile(dir+"/"+second, "id,amount\nA2,1\n")
		wantText(t, log, second)
	}
	kept := log + strings.Join(p.column("SELECT body FROM chute_definitions"), "")
	for _, secret := range []string{ftptest.Password, smbtest.Password, ftp.Address} {
		if strings.Contains(kept, secret) {
			t.Errorf("%q is in the log or the ledger", secret)
		}
	}
}

func TestATakenNameCanHoldTheRun(t *testing.T) {
	t.Parallel()
	p := newProject(t, setup{flow: "order: strict", top: "destinations: {out: {to: outbox, name: pay.ndjson, if_taken: hold}}"}, "A")
	p.route("A", "name, destination", "file", "out")
	p.write("outbox/pay.ndjson", "theirs")
	p.drop("1.csv", payments("A1"))
	p.drop("2.csv", payments("A2"))
	p.once(1)
	first := p.wantStates("held", "held")[0]
	wantText(t, first.Error, "there is a file pay.ndjson already", "chute runs retry "+first.ID)
	wantList(t, "the outbox", p.list("outbox"), []string{"pay.ndjson"})
	p.wantFile("outbox/pay.ndjson", "theirs")
	for i, id := range []string{"A1", "A2"} {
		check(t, os.Remove(p.path("outbox/pay.ndjson")))
		p.must("runs", "retry", p.runs()[i].ID)
		wantText(t, p.contents("outbox/pay.ndjson"), id)
	}
	p.wantAllDone(2)
	p.wantIDs("q.A", "A1", "A2")
}

func TestARefusedRowHoldsTheRunAndErrorsGoToTheirPlaces(t *testing.T) {
	onBoth(t, func(t *testing.T, database string) {
		books := warehouse(t, database, "CREATE TABLE paid (id TEXT PRIMARY KEY, amount BIGINT)", "INSERT INTO paid VALUES ('A2', 7)")
		p := newProject(t, setup{top: fmt.Sprintf(`destinations: {books: {to: "%s#paid", errors: bad_rows},
			out: {to: outbox, name: "{stem}.csv", errors: bad}, bad: {to: bad, name: "{stem}.csv"}}`, database)})
		strategy := "steps: [{map: {id: id, amount: amount}}, {write_strategy: {rules: [{when: id == 'A3', action: error, message: not that}%s]}}]"
		p.write("mappings/changes.yaml", fmt.Sprintf(strategy, ", {when: id == 'A4', action: update}"))
		p.write("mappings/plain.yaml", fmt.Sprintf(strategy, ""))
		p.must("routes", "set", "pay", "A", "--mapping", "changes", "--destination", "books")
		p.must("routes", "set", "pay", "A", "--name", "file", "--mapping", "plain", "--destination", "out")
		p.must("check")
		p.drop("1.csv", payments("A1", "A2", "A3", "A4"))
		wantText(t, p.must("try", "inbox/1.csv"), "insert", "update", "not that", "bad, set by `errors`")
		p.once(1)
		held := p.wantStates("held")[0]
		wantText(t, held.Error, "line 3", "id = A2")
		wantList(t, "the table", books.column("SELECT id FROM paid"), []string{"A2"})

		books.sql("DELETE FROM paid")
		p.must("runs", "retry", held.ID)
		wantList(t, "the table", books.column("SELECT id FROM paid ORDER BY id"), []string{"A1", "A2"})
		wantList(t, "the table of errors", books.column("SELECT id FROM bad_rows ORDER BY id"), []string{"A3", "A4"})
		wantList(t, "the folders", append(p.list("outbox"), p.list("bad")...), []string{"1.csv", "1.csv"})
		p.wantFile("outbox/1.csv", "id,amount\nA1,1\nA2,1\nA4,1\n")
		p.wantFile("bad/1.csv", "id,amount,error_message\nA3,1,not that\n")
		done := p.run("1.csv")
		if last := done.Deliveries[len(done.Deliveries)-1]; done.State != "done" || done.Rejected != 2 || last.Written != 2 || last.Rejected != 2 {
			t.Errorf("the run is %+v", done)
		}
		wantText(t, p.must("runs", "show", done.ID), "line 5", "can't find the row with id = A4")
	})
}

// lastingID is what the project's daemon begins the names of its own files with.
func (p *project) lastingID() (id string) {
	for _, name := range p.list(".chute") {
		if id, ok := strings.CutPrefix(name, "id-"); ok {
			return id
		}
	}
	return ""
}

const toALaterFolder = `destinations: {out: {to: later/outbox, name: "{stem}.csv"}}`

// stallAfterALookup returns a daemon that has looked up the rate "old" for 1.csv, and can't deliver it while the file "later" is there.
func (p *project) stallAfterALookup() *daemon {
	p.Helper()
	p.sql("CREATE TABLE rates (rate TEXT)")
	p.sql("INSERT INTO rates VALUES ('old')")
	p.write("mappings/rated.yaml", `steps: [{map: {id: id}}, {lookup: {query: "SELECT rate FROM rates WHERE rate <> :id", with: {id: id}}}]`)
	p.route("A", "mapping, destination", "rated", "out")
	p.write("later", "a file, where the folder should be")
	d := p.start()
	p.drop("1.csv", payments("A1"))
	d.await("paused", "destination out")
	return d
}

func TestWhatALookupStepFoundSurvivesAKill(t *testing.T) {
	t.Parallel()
	p := newProject(t, setup{top: toALaterFolder})
	p.stallAfterALookup().kill()
	p.sql("UPDATE rates SET rate = 'new'")
	check(t, os.Remove(p.path("later")))
	p.write(".chute/archive/kept/v1/RUN.1+xxh64-0/"+p.lastingID()+".copy", "left by a crash")
	p.drop("2.csv", payments("A2"))
	p.once(0)
	p.wantFile("later/outbox/1.csv", "id,rate\nA1,old\n")
	p.wantFile("later/outbox/2.csv", "id,rate\nA2,new\n")
	wantList(t, "the kept messages", p.list(".chute/archive/kept/v1"), nil)
}

func TestRoutesChooseSubflowsAndAutomap(t *testing.T) {
	t.Parallel()
	p := newProject(t, setup{top: `destinations: {books: "sqlite:books.db#paid", out: outbox}`})
	books := warehouse(t, "sqlite:"+p.path("books.db"), "CREATE TABLE paid (ID TEXT, AMT BIGINT)")
	p.write("subflows/total.yaml", "{input: {amount: decimal}, output: {total: decimal}, steps: [{aggregate: {fields: {total: sum(amount)}}}]}")
	p.write("mappings/summed.yaml", "steps: [{call: total}]")
	p.write("mappings/paired.yaml", "steps: [{automap: recommended}, {filter: AMT > 0}]")
	p.write("mappings/nothing.yaml", "steps: [{filter: amount < 0}]")
	p.must("routes", "set", "pay", "A", "--mapping", "summed", "--target-schema", "csv", "--destination", "out")
	p.must("routes", "set", "pay", "B", "--mapping", "paired", "--destination", "books")
	p.must("routes", "set", "pay", "C", "--mapping", "nothing", "--destination", "out")
	p.must("check")
	p.drop("day.csv", payments("A1", "B1", "A2", "C1", "B2"))
	p.once(0)
	name := "day-A-" + p.runs()[0].ID + ".csv"
	wantList(t, "the outbox", p.list("outbox"), []string{name})
	p.wantFile("outbox/"+name, "total\n2\n")
	wantList(t, "the table", books.column("SELECT ID || ' ' || AMT FROM paid"), []string{"B1 1", "B2 1"})
}

func TestAReloadMendsOrRemovesADestinationThatDeliveriesWaitFor(t *testing.T) {
	t.Parallel()
	samba := smbtest.Start(t)
	p := newProject(t, setup{})
	configure := func(keys, others string) {
		p.top = fmt.Sprintf(`destinations: {share: {to: %q, name: "{stem}.csv", %s}, %s}`, samba.URL(samba.Addr(), p.path("share")), keys, others)
		p.configure()
	}
	configure("password: hunter2", "old: blocked/out")
	p.write("blocked", "a file, where the folder should be")
	p.route("A", "destination", "share")
	p.route("B", "destination", "old")
	d := p.start()
	p.drop("1.csv", payments("A1", "B1"))
	d.await("paused", "refused the login")
	d.await("paused", "destination old")
	p.must("routes", "set", "pay", "B", "--queue", "q.B")
	configure(samba.Keys(), "")
	d.signal(syscall.SIGHUP)
	d.await("run held", "no longer has a destination old")
	wantText(t, p.contents("share/1.csv"), "A,A1,1")
	p.must("runs", "retry", p.runs()[0].ID)
	p.awaitRest()
	p.wantAllDone(1)
	p.wantIDs("q.B", "B1")
	wantList(t, "the share", p.list("share"), []string{"1.csv"})
}
