//go:build unix

package e2e

import (
	"fmt"
	"hash/fnv"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/chute/chute/internal/testkit/pgtest"
)

// Each trial goes on until it has proof of so many kills in each of the three
// phases: in all, at least 105 of chute and 102 of the server.
func TestKills(t *testing.T) {
	t.Parallel()
	for _, trial := range []struct {
		name                         string
		embedded, postgres, ofServer bool
		perPhase                     int
	}{
		{name: "chute with its embedded server", embedded: true, perPhase: 14},
		{name: "chute", perPhase: 14},
		{name: "chute on PostgreSQL", postgres: true, perPhase: 7},
		{name: "the server", ofServer: true, perPhase: 27},
		{name: "the server on PostgreSQL", ofServer: true, postgres: true, perPhase: 7},
	} {
		t.Run(trial.name, func(t *testing.T) {
			t.Parallel()
			var server *natsServer
			s := setup{nats: embedded}
			if !trial.embedded {
				server = startNATS(t)
				s.nats = server.url()
			}
			if trial.postgres {
				s.database = pgtest.Start(t).NewDatabase(t)
			}
			w := newWorkload(t, s)
			w.start()
			if trial.ofServer {
				// The daemon goes on meanwhile, so its phase is read before the server is quite gone.
				w.torment(trial.perPhase, func() { server.signal(syscall.SIGKILL) }, func() {
					server.kill()
					server.resume()
				})
			} else {
				w.torment(trial.perPhase, w.killDaemon, w.restartDaemon)
			}
			w.verify()
		})
	}
}

// workload drops random files, and works out for itself what each queue must get.
type workload struct {
	*project
	random   *rand.Rand
	files    []string
	archived int64               // bytes, before the latest drop
	want     map[string][]string // ids by queue
}

func newWorkload(t *testing.T, s setup) *workload {
	seed := fnv.New64a()
	fmt.Fprint(seed, t.Name(), os.Getenv("CHUTE_SEED"))
	w := &workload{project: newProject(t, s, "A", "B"), random: rand.New(rand.NewPCG(seed.Sum64(), 0)), want: map[string][]string{}}
	w.write("schemas/bundle.yaml", "{format: ndjson, per_message: 7}")
	w.route("C", "target_schema", "bundle")
	for _, partner := range []string{"A", "B"} {
		w.route(partner, "name, condition, queue", "large", "amount >= 90", "q.large")
	}
	return w
}

// dropSome drops one large file among a few small ones.
func (w *workload) dropSome() {
	sizes := []int{500 + w.random.IntN(2500)}
	for range w.random.IntN(5) {
		sizes = append(sizes, 1+w.random.IntN(20))
	}
	w.random.Shuffle(len(sizes), func(i, j int) { sizes[i], sizes[j] = sizes[j], sizes[i] })
	first := len(w.files)
	for _, size := range sizes {
		name := fmt.Sprintf("%05d.csv", len(w.files))
		w.write("staged/"+name, w.compose(name, size))
		w.files = append(w.files, name)
	}
	w.archived = w.archiveSize()
	for _, name := range w.files[first:] {
		w.move("staged/"+name, "inbox/"+name)
	}
}

func (w *workload) compose(name string, size int) string {
	var file strings.Builder
	// A column that is passed over makes taking and preparing last, at no cost to the stream.
	file.WriteString("partner,id,amount,padding\n")
	padding := strings.Repeat(".", 400)
	mix := []string{"A", "B", "AB", "ABC", "AC"}[w.random.IntN(5)]
	var appeared []string
	large := map[string][]string{}
	for _, id := range series(name, size) {
		partner, amount := string(mix[w.random.IntN(len(mix))]), w.random.IntN(100)
		fmt.Fprintf(&file, "%s,%s,%d,%s\n", partner, id, amount, padding)
		w.want["q."+partner] = append(w.want["q."+partner], id)
		if !slices.Contains(appeared, partner) {
			appeared = append(appeared, partner)
		}
		if amount >= 90 && partner != "C" {
			large[partner] = append(large[partner], id)
		}
	}
	for _, partner := range appeared {
		w.want["q.large"] = append(w.want["q.large"], large[partner]...)
	}
	return file.String()
}

// phase tells from outside what the daemon is doing. A kill has landed in it if
// the same piece of work was under way before the kill and is unfinished after.
type phase struct {
	name       string
	underWay   func(jetstream.JetStream) (work string)
	unfinished func(work string) bool
}

func (w *workload) phases() []phase {
	first := func(values []string) string { return strings.Join(values[:min(1, len(values))], "") }
	pending := func(delivery string) bool {
		run, number, _ := strings.Cut(delivery, ".")
		return len(w.column(`SELECT id FROM chute_runs JOIN chute_deliveries d ON run = seq
			WHERE id = ? AND CAST(number AS TEXT) = ? AND d.state = 'pending'`, run, number)) > 0
	}
	return []phase{{
		"taking",
		func(jetstream.JetStream) string {
			if w.archiveSize() == w.archived {
				return ""
			}
			return first(w.list("inbox"))
		},
		func(string) bool { return len(w.list("inbox")) > 0 },
	}, {
		"preparing",
		func(jetstream.JetStream) string {
			return first(w.column("SELECT id FROM chute_runs WHERE todo ORDER BY size DESC"))
		},
		func(run string) bool {
			return len(w.column("SELECT id FROM chute_runs WHERE todo AND id = ?", run)) > 0
		},
	}, {
		"delivering",
		w.arriving(pending),
		pending,
	}}
}

func (w *workload) archiveSize() (size int64) {
	_ = filepath.Walk(w.path(".chute/archive"), func(_ string, info fs.FileInfo, err error) error { // files move meanwhile
		if err == nil && !info.IsDir() {
			size += info.Size()
		}
		return nil
	})
	return size
}

// arriving finds a pending delivery whose messages are reaching the stream just now.
func (w *workload) arriving(pending func(delivery string) bool) func(jetstream.JetStream) string {
	var stream jetstream.Stream
	var from jetstream.JetStream
	var last uint64
	return func(js jetstream.JetStream) (delivery string) {
		if js != from || stream == nil {
			stream, _ = js.Stream(w.Context(), "CHUTE") // chute may be yet to make it
			from, last = js, 0
			return ""
		}
		message, err := stream.GetLastMsgForSubject(w.Context(), "q.*")
		if err != nil {
			return ""
		}
		grew := last > 0 && message.Sequence > last
		if last, delivery = message.Sequence, deliveryOf(message.Header.Get("Chute-Id")); !grew || !pending(delivery) {
			return ""
		}
		return delivery
	}
}

// torment kills and revives something until perPhase kills have landed in each phase.
func (w *workload) torment(perPhase int, kill, revive func()) {
	phases, landed, kills := w.phases(), map[string]int{}, 0
	for round := 0; ; round++ {
		wanting := slices.DeleteFunc(slices.Clone(phases), func(p phase) bool { return landed[p.name] >= perPhase })
		if len(wanting) == 0 {
			w.Logf("%d kills, of which these are known to have landed: %v", kills, landed)
			return
		}
		if round > 40*perPhase {
			w.Fatalf("the kills keep missing: %v", landed)
		}
		aim := wanting[w.random.IntN(len(wanting))]
		if work := w.lieInWait(aim); work != "" {
			// Short delays are likelier, as phases are short on a fast machine.
			time.Sleep(time.Duration(w.random.Int64N(int64(8*time.Millisecond) >> w.random.IntN(7))))
			kill()
			if kills++; aim.unfinished(work) {
				landed[aim.name]++
			}
			revive()
		}
	}
}

// lieInWait drops files and returns at the first sight of the phase, or with nothing if it went by unseen.
func (w *workload) lieInWait(aim phase) (work string) {
	js := w.jetStream()
	defer js.Conn().Close()
	w.dropSome()
	for polls, deadline := 1, time.Now().Add(patience); time.Now().Before(deadline) && !w.running.hasEnded(); polls++ {
		if work = aim.underWay(js); work != "" || polls%16 == 0 && w.atRest() {
			return work
		}
		time.Sleep(200 * time.Microsecond)
	}
	w.Fatalf("the work has stopped:\n%s", &w.running.log)
	return ""
}

func (w *workload) killDaemon() { w.running.kill() }

// restartDaemon sometimes kills it once more, while it starts and recovers.
func (w *workload) restartDaemon() {
	if w.random.IntN(5) == 0 {
		w.launch().await("starting")
		time.Sleep(time.Duration(w.random.Int64N(int64(40 * time.Millisecond))))
		w.killDaemon()
	}
	w.start()
}

func (w *workload) verify() {
	w.awaitRest()
	fileOf := map[string]string{}
	for i, run := range w.wantAllDone(len(w.files)) {
		if fileOf[run.ID] = run.File; run.File != w.files[i] {
			w.Fatalf("run %d is of %s, want %s", i, run.File, w.files[i])
		}
	}
	total := 0
	for subject, want := range w.want {
		messages := w.queue(subject)
		wantList(w, subject, idsIn(messages), want)
		for _, message := range messages {
			run, _, _ := strings.Cut(message.Header.Get("Chute-Id"), ".")
			if file := message.Header.Get("Chute-File"); file != fileOf[run] || !strings.Contains(string(message.Data), file) {
				w.Fatalf("%s is labelled %v", message.Data, message.Header)
			}
		}
		total += len(messages)
	}
	w.running.stop()
	wantList(w, "the spool folder", w.list(".chute/spool"), nil)
	w.Logf("%d files became %d messages", len(w.files), total)
}
