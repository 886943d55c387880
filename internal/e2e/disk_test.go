//go:build linux

package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/chute/chute/internal/testkit/disktest"
)

// smallProject has one of its folders on a small disk, and a route for A.
func smallProject(t *testing.T, s setup, dir string) (*project, *disktest.Disk) {
	p := emptyProject(t, s)
	disk := disktest.Mount(t, p.path(dir), 48<<20)
	p.write("schemas/payment.yaml", paymentSchema)
	p.configure()
	p.must("keys", "new", "archive.key")
	p.must("runs", "list")
	p.route("A", "")
	return p, disk
}

// bulky is payments of about 1 kB each.
func bulky(ids []string, amount string) string {
	var file strings.Builder
	file.WriteString("partner,id,amount,note\n")
	for _, id := range ids {
		fmt.Fprintf(&file, "%s,%s,%s,%s\n", id[:1], id, amount, strings.Repeat("x", 1000))
	}
	return file.String()
}

func (p *project) awaitDone(file string) {
	p.Helper()
	eventually(p, file+" to be done", func() bool {
		if p.running.hasEnded() {
			p.Fatalf("the daemon has ended:\n%s", &p.running.log)
		}
		return len(p.column("SELECT id FROM chute_runs WHERE file = ? AND state = 'done'", file)) > 0
	})
}

// Without a reserve, each step meets the disk's own error. What is left decides which does.
func TestWorkGoesOnAfterAFullDisk(t *testing.T) {
	t.Parallel()
	const size = 2 << 20 // of the file, its spool and its messages alike
	for _, trial := range []struct {
		name   string
		leave  int64
		paused []string
	}{
		{"archive", size / 2, []string{"the file needs"}},
		{"spool", size * 3 / 2, []string{"writing the spool", "no space"}},
		{"stream", size * 5 / 2, []string{"embedded NATS server", "no space"}},
	} {
		for _, key := range []string{"", ", key_file: archive.key"} {
			t.Run(trial.name+key, func(t *testing.T) {
				t.Parallel()
				p, disk := smallProject(t, setup{nats: embedded, top: "archive: {reserve: 0" + key + "}"}, ".chute")
				d, ids := p.start(), series("A", size/1000)
				p.drop("first.csv", payments("A"))
				p.awaitDone("first.csv")
				disk.Fill(trial.leave)
				p.drop("large.csv", bulky(ids, "1"))
				d.await("", trial.paused...)
				disk.Empty()
				p.drop("last.csv", payments("AZ"))
				p.awaitDone("last.csv")
				p.wantIDs("q.A", append(append([]string{"A"}, ids...), "AZ")...)
				p.wantAllDone(3)
			})
		}
	}
}

// The stream is made, and later given a subject, when its disk alone is full.
func TestStreamIsSetUpOnAFullDisk(t *testing.T) {
	t.Parallel()
	p, disk := smallProject(t, setup{nats: embedded}, ".chute/nats")
	p.route("B", "queue", "other")
	d := p.start()
	for _, id := range []string{"A1", "B1"} {
		disk.Fill(0)
		p.drop(id, payments(id))
		d.await("paused", "preparing")
		disk.Empty()
		p.awaitDone(id)
	}
	d.kill()
	p.start()
	p.wantIDs("q.A", "A1")
	p.wantIDs("other", "B1")
}

func TestLedgerOnAFullDisk(t *testing.T) {
	t.Parallel()
	p, disk := smallProject(t, setup{top: "archive: {dir: archive}"}, ".chute")
	d, ids := p.start(), series("A", 20)
	disk.Fill(0)
	for _, id := range ids {
		p.drop(id, payments(id))
	}
	d.await("paused", "disk is full")
	disk.Empty()
	p.awaitDone(ids[len(ids)-1])
	p.wantIDs("q.A", ids...)
	p.wantAllDone(len(ids))
}

func TestReportOnAFullDisk(t *testing.T) {
	t.Parallel()
	p, disk := smallProject(t, setup{top: "archive: {dir: archive, reserve: 4MiB, key_file: archive.key}", flow: "on_error: skip"}, "archive")
	const bad = 20_000
	d, file := p.start(), payments("A1")+strings.Repeat("A,bad,x\n", bad)
	disk.Fill(5 << 20)
	p.drop("a.csv", file)
	d.await("paused", "preparing", "must stay free")
	p.wantIDs("q.A")
	disk.Empty()
	d.await("run done", fmt.Sprint(`"rejected":`, bad))
	p.wantIDs("q.A", "A1")
	wantText(t, p.must("runs", "show", p.run("a.csv").ID), "line 3")
}

func TestOneLargeDeliveryStopsAtTheReserve(t *testing.T) {
	t.Parallel()
	const size, reserve = 10 << 20, 8 << 20
	p, disk := smallProject(t, setup{nats: embedded, top: "archive: {dir: archive, reserve: 8MiB}"}, ".chute")
	d, ids := p.start(), series("A", size/1000)
	disk.Fill(reserve + size*5/4)
	p.drop("a.csv", bulky(ids, "1"))
	d.await("paused", "delivering to", "archive.reserve")
	if free := disk.Free(); free < reserve/2 {
		t.Errorf("only %d bytes are free", free)
	}
	disk.Empty()
	d.await("run done")
	p.wantIDs("q.A", ids...)
}

func TestSortStopsAtTheReserve(t *testing.T) {
	t.Parallel()
	p, disk := smallProject(t, setup{top: "archive: {dir: archive, reserve: 8MiB}"}, ".chute")
	p.write("mappings/m.yaml", "{max_state: 256KiB, steps: [sort: [id], map: {id: id}]}")
	p.route("B", "mapping", "m")
	d, ids := p.start(), series("B", 3000)
	disk.Fill(4 << 20)
	p.drop("b.csv", bulky(ids, "1"))
	d.await("paused", "sorting on disk", "archive.reserve")
	disk.Empty()
	d.await("run done")
	p.wantIDs("q.B", ids...)
}

// Another program fills the disk at random moments, to the last byte, and chute is sometimes restarted on it.
func TestDiskFilledAgainAndAgain(t *testing.T) {
	t.Parallel()
	p, disk := smallProject(t, setup{nats: embedded, top: "archive: {reserve: 1MiB, key_file: archive.key}"}, ".chute")
	d, want := p.start(), []string{"A"}
	// If a queue's very first message can't be written, the stream looks purged, and the run is held.
	p.drop("first", payments("A"))
	p.awaitDone("first")
	for round, name := range series("A", 6) {
		ids := series(name, 1500)
		want = append(want, ids...)
		p.drop(name, bulky(ids, "1"))
		before := disk.Free()
		for disk.Free() > before-int64(round)*700_000 && len(p.column("SELECT id FROM chute_runs WHERE file = ? AND state = 'done'", name)) == 0 && !d.hasEnded() {
			time.Sleep(200 * time.Microsecond)
		}
		logged := len(d.log.String())
		disk.Fill(0)
		p.drop(name+"+", payments(name+"+"))
		want = append(want, name+"+")
		eventually(t, "the disk to be felt", func() bool {
			log := d.log.String()[logged:]
			return strings.Contains(log, "full") || strings.Contains(log, "no space") || strings.Contains(log, "reserve")
		})
		if round%2 == 1 {
			d.kill()
			disk.Fill(0)
			d = p.launch()
			// What the crash left behind may be room enough.
			eventually(t, "the start", func() bool {
				return strings.Contains(d.log.String(), `"doing":"starting"`) || strings.Contains(d.log.String(), `"msg":"ready"`) || d.hasEnded()
			})
		}
		disk.Empty()
		if round%2 == 1 {
			d.await("ready")
		}
		p.awaitDone(name + "+")
	}
	p.wantIDs("q.A", want...)
	p.wantAllDone(13)
}
