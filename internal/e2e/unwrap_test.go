//go:build unix

package e2e

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/chute/chute/internal/testkit/gpgtest"
)

const (
	unpacking  = `settle: 0s, unpack: "*.csv"`
	decrypting = unpacking + `, decrypt: {key_file: ours.asc, passphrase: "${PGP}", signed_by: theirs.asc}`
	badDay     = "partner,id,amount,day\nA,A2,1,2026.03.14\n"
)

// sender is a partner with gpg, whose public key the project has.
type sender struct {
	*gpgtest.Home
	own, ours string
}

func (p *project) newSender() sender {
	s := sender{Home: gpgtest.New(p.T)}
	s.own, s.ours = s.NewKey("ACME", gpgtest.Curve), s.NewKey("ours", gpgtest.Curve)
	p.write("ours.asc", string(s.Secret(s.ours)))
	p.write("theirs.asc", string(s.Public(s.own)))
	p.trigger, p.env = decrypting, append(p.env, "PGP="+gpgtest.Passphrase)
	p.configure()
	return s
}

func (s sender) seal(plain string, options ...string) string {
	return string(s.Seal([]byte(plain), s.own, s.ours, options...))
}

// forge is seal, but payment A1's amount is changed after the signing.
func (s sender) forge(plain string) string {
	signed := s.Run([]byte(plain), "-z0", "-u", s.own, "--sign")
	return string(s.Run(bytes.Replace(signed, []byte("A1,1"), []byte("A1,9"), 1), "-z0", "--no-literal", "-r", s.ours, "--encrypt"))
}

// zipOf takes each member's name and then its content.
func zipOf(members ...string) string {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for member := range slices.Chunk(members, 2) {
		to, _ := w.Create(member[0])
		_, _ = io.WriteString(to, member[1])
	}
	_ = w.Close()
	return out.String()
}

func gzipOf(content string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = io.WriteString(w, content)
	_ = w.Close()
	return out.String()
}

// manyMembers is count members that have one payment each.
func manyMembers(prefix string, count int) (members, ids []string) {
	ids = series(prefix, count)
	for _, id := range ids {
		members = append(members, id+".csv", payments(id))
	}
	return members, ids
}

func TestZipInsidePGP(t *testing.T) {
	onBoth(t, func(t *testing.T, database string) {
		p := newProject(t, setup{database: database}, "A")
		acme := p.newSender()
		p.trigger += `, match: "*/*", partner: "{folder}"`
		p.configure()
		original := acme.seal(zipOf("z.csv", payments("A1"), "../B/a.csv", payments("A2"), "x/a.csv.gz", gzipOf(payments("A3")), "read.me", ""))
		p.drop("A/day.zip.pgp", original)
		wantText(t, p.must("try", "inbox/A/day.zip.pgp"), "A/z.csv has 1 record", "signed by ACME", `"id":"A3"`)
		p.once(0)

		p.wantIDs("q.A", "A1", "A2", "A3")
		wantList(t, "the inbox", p.list("inbox/A"), nil)
		second := p.wantStates("done", "done", "done")[1]
		wantText(t, p.must("runs", "show", second.ID), "A/a.csv", "day.zip.pgp", "../B/a.csv", "ACME (")
		if second.SHA256 != fmt.Sprintf("%x", sha256.Sum256([]byte(payments("A2")))) ||
			p.must("runs", "file", second.ID) != payments("A2") || p.must("runs", "file", second.ID, "--original") != original {
			t.Errorf("run %+v does not have the plain bytes and the original", second)
		}
	})
}

func TestTheSamePlainBytesAreADuplicate(t *testing.T) {
	onBoth(t, func(t *testing.T, database string) {
		p := newProject(t, setup{database: database}, "A")
		acme := p.newSender()
		p.drop("1.csv.pgp", acme.seal(payments("A1")))
		p.drop("2.csv.gz.asc", acme.seal(gzipOf(payments("A1")), "--armor"))
		p.once(0)
		p.wantStates("done", "duplicate")
		p.wantIDs("q.A", "A1")
	})
}

func TestAMemberThatHasGrown(t *testing.T) {
	onBoth(t, func(t *testing.T, database string) {
		p := newProject(t, setup{database: database, trigger: unpacking, flow: "grown: rest"}, "A")
		p.drop("1.zip", zipOf("x/a.csv", payments("A1"), "y/a.csv", payments("A2")))
		p.once(0)
		p.drop("2.zip", zipOf("x/a.csv", payments("A1", "A3"), "y/a.csv", payments("A2", "A4")))
		p.once(0)
		p.drop("a.csv.gz", gzipOf(payments("A2", "A4", "A5")))
		p.once(0)
		p.wantIDs("q.A", "A1", "A2", "A3", "A4", "A5")
	})
}

func TestABadSignature(t *testing.T) {
	onBoth(t, func(t *testing.T, database string) {
		p := newProject(t, setup{database: database}, "A")
		acme := p.newSender()
		p.drop("1.csv.pgp", acme.forge(payments("A1")))
		p.drop("2.csv", payments("A2"))
		p.drop("3.csv.pgp", acme.seal(payments("A3")))
		log := p.once(1)
		p.once(0) // they are not taken again

		runs := p.wantStates("failed", "failed", "done")
		wantText(t, runs[0].Error, "1.csv.pgp: its signature is bad")
		wantText(t, p.fails("try", "inbox/1.csv.pgp"), "its signature is bad")
		wantText(t, p.fails("runs", "retry", runs[1].ID), "not an OpenPGP file", "takes the file from its folder again")
		wantText(t, p.must("try", "inbox/2.csv", "--plain"), `"id":"A2"`)
		wantList(t, "the inbox", p.list("inbox"), []string{"1.csv.pgp", "2.csv"})
		if p.wantIDs("q.A", "A3"); strings.Contains(log, gpgtest.Passphrase) {
			t.Error("the log has the passphrase")
		}

		// A dismissed run stays closed, and an open one goes on.
		p.must("runs", "dismiss", runs[0].ID)
		p.trigger = unpacking
		p.configure()
		p.once(1)
		wantText(t, p.wantStates("dismissed", "done", "done", "failed")[3].Error, "has no `decrypt`")
		p.wantIDs("q.A", "A3", "A2")
	})
}

func TestARefusedFileKeepsItsPlace(t *testing.T) {
	onBoth(t, func(t *testing.T, database string) {
		p := newProject(t, setup{database: database, flow: "order: strict"}, "A")
		acme := p.newSender()
		newKey := acme.NewKey("ACME 2", gpgtest.Curve)
		d := p.start()
		p.drop("1.zip.pgp", string(acme.Seal([]byte(zipOf("a.csv", payments("A1"), "b.csv", payments("A2"))), newKey, acme.ours)))
		refused := d.await("run failed", "not in signed_by")["run"]
		p.drop("2.csv.pgp", acme.seal(payments("A3")))
		d.await("run held")

		p.write("theirs.asc", string(acme.Public(acme.own, newKey)))
		d.signal(syscall.SIGHUP)
		d.await("run done", "2.csv")
		p.awaitRest()
		if p.wantIDs("q.A", "A1", "A2", "A3"); p.wantAllDone(3)[0].ID != refused {
			t.Error("the refused run was not resumed")
		}
	})
}

func TestARefusedFileIsPutBack(t *testing.T) {
	t.Parallel()
	p := newProject(t, setup{trigger: "settle: 0s, unpack_limits: {size: 10}"}, "A")
	p.drop("1.csv.gz", gzipOf(payments("A1")))
	wantText(t, p.once(1), "unpack_limits.size")
	p.move("inbox/1.csv.gz", "elsewhere")
	p.trigger = ""
	p.configure()
	p.once(0)
	p.drop("1.csv.gz", p.must("runs", "file", p.wantStates("failed")[0].ID))
	p.once(0)
	p.wantAllDone(1)
	p.wantIDs("q.A", "A1")
}

func TestABadMemberStopsItsZip(t *testing.T) {
	onBoth(t, func(t *testing.T, database string) {
		p := newProject(t, setup{database: database, trigger: unpacking}, "A")
		members, ids := manyMembers("A1", 300) // more than one batch
		p.drop("1.zip", zipOf(append(members, "bad.csv", badDay)...))
		p.drop("2.csv", payments("A3"))
		wantText(t, p.fails("try", "inbox/1.zip"), "A1000001.csv: it is not sent, because bad.csv in the same zip failed")
		p.once(1)
		runs := p.wantStates(append(slices.Repeat([]string{"failed"}, 301), "done")...)
		wantText(t, runs[0].Error, "bad.csv in the same zip", runs[300].ID)
		p.fails("runs", "retry", runs[0].ID)
		p.wantIDs("q.A", "A3")

		p.write("schemas/payment.yaml", strings.Replace(paymentSchema, "%m/%d/%Y", "%Y.%m.%d", 1))
		p.must("runs", "retry", runs[7].ID)
		p.wantAllDone(302)
		p.wantIDs("q.A", slices.Concat([]string{"A3"}, ids, []string{"A2"})...)
	})
}

func TestDismissingInAZip(t *testing.T) {
	onBoth(t, func(t *testing.T, database string) {
		p := newProject(t, setup{database: database, trigger: unpacking, flow: "order: strict"}, "A", "B")
		p.drop("1.zip", zipOf("a.csv", payments("B1"), "bad.csv", badDay, "c.csv", payments("A3")))
		p.drop("2.zip", zipOf("d.csv", payments("B4"), "bad.csv", badDay))
		p.drop("3.csv", payments("B5"))
		p.once(1)
		runs := p.wantStates("failed", "failed", "failed", "failed", "failed", "held")

		p.must("runs", "dismiss", runs[1].ID)
		p.must("runs", "retry", runs[2].ID)
		p.must("runs", "dismiss", runs[4].ID, "--zip")
		p.once(0)
		p.wantStates("done", "dismissed", "done", "dismissed", "dismissed", "done")
		p.wantIDs("q.A", "A3")
		p.wantIDs("q.B", "B1", "B5")
	})
}

// Each round kills chute as it takes, prepares or delivers a good zip and one whose last member is bad.
func TestKillsWhileUnwrapping(t *testing.T) {
	onBoth(t, func(t *testing.T, database string) {
		p := newProject(t, setup{database: database}, "A", "B")
		acme := p.newSender()
		var want, states []string
		for round, sign := range []string{"", "todo", "pending > 0"} {
			many := series(fmt.Sprint("A", round), 3000)
			padded := payments(many[:1000]...) + strings.Repeat("\n", 2<<20)
			members, ids := manyMembers(fmt.Sprint("Am", round), 20)
			p.drop(fmt.Sprint(round, "a.zip.pgp"), acme.seal(zipOf(append(members, "x.csv", padded, "y.csv", payments(many[1000:]...))...)))
			p.drop(fmt.Sprint(round, "b.zip.pgp"), acme.seal(zipOf("good.csv", payments("B1"), "big.csv", padded+"B,B2,1\n", "bad.csv", badDay)))
			want, states = slices.Concat(want, ids, many), slices.Concat(states, slices.Repeat([]string{"done"}, 22), []string{"failed", "failed", "failed"})

			d := p.start()
			for sign != "" && len(p.column("SELECT id FROM chute_runs WHERE "+sign)) == 0 && !p.atRest() && !d.hasEnded() {
				runtime.Gosched()
			}
			d.kill()
			d = p.start()
			p.awaitRest()
			d.stop()
		}
		p.wantStates(states...)
		p.wantIDs("q.A", want...)
		p.wantIDs("q.B")
		wantList(t, "the archive's scratch", p.list(".chute/archive/tmp"), nil)
	})
}

func TestConvertReadsGzip(t *testing.T) {
	t.Parallel()
	p := emptyProject(t, setup{nats: embedded})
	whole := gzipOf(payments("A1"))
	p.write("a.csv.gz", whole)
	p.write("cut.csv.gz", whole[:len(whole)-1])
	wantText(t, p.must("convert", "a.csv.gz", "-", "--to", "ndjson"), `"id":"A1"`)
	wantText(t, p.chute("convert", "cut.csv.gz", "out.json").exits(34).log.String(), "gzip data is cut short")
	if slices.Contains(p.list("."), "out.json") {
		t.Error("a file that was cut short was converted")
	}
}
