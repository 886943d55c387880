package ledger

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/chute/chute/dynamic"
	"github.com/chute/chute/internal/testkit/pgtest"
	"github.com/chute/chute/sqldb"
)

func TestHistory(t *testing.T) {
	pgtest.OnBoth(t, func(t *testing.T, newDatabase func(testing.TB) string) {
		for name, test := range map[string]func(*book){
			"searches and counts agree with the runs":      searchesAgree,
			"a search reveals no card number":              searchMasks,
			"a refused file is found by its new name":      searchAfterRetake,
			"prune takes only finished runs that are due":  pruneChooses,
			"a pruned file is a duplicate in its window":   pruneKeepsClaims,
			"a listed file is never forgotten":             pruneKeepsListed,
			"an unfinished run keeps what its retry needs": pruneKeepsForRetry,
			"a volume goes with its last run":              pruneVolumes,
			"only unused definitions go":                   pruneDefinitions,
			"a run that is retried meanwhile stays":        pruneLosesRace,
		} {
			t.Run(name, func(t *testing.T) { test(open(t, newDatabase(t))) })
		}
	})
}

// skipSeqs leaves a gap before the next run, so that few runs fill many blocks.
func (b *book) skipSeqs(n int) {
	query := "UPDATE sqlite_sequence SET seq = seq + ? WHERE name = 'chute_runs'"
	if b.db.Address.Dialect == sqldb.Postgres {
		query = "SELECT setval('chute_runs_seq_seq', nextval('chute_runs_seq_seq') + ?)"
	}
	b.exec(query, n)
}

func (b *book) search(filter Filter, page int) (ids []string) {
	b.Helper()
	for before := int64(math.MaxInt64); ; {
		runs, err := b.Runs(b.Context(), filter, before, page)
		b.must(err)
		for _, run := range runs {
			ids, before = append(ids, run.ID), run.Seq
		}
		if len(runs) < page {
			return ids
		}
	}
}

// world makes a ledger by chance, and keeps its own notes on each run.
type world struct {
	*book
	*rand.Rand
	now              time.Time
	partners, queues map[string][]string // by id
}

func (w *world) pick(choices ...string) string { return choices[w.IntN(len(choices))] }
func (w *world) partner() string {
	return w.pick("a", "a", "a", "b", "b", "ç", fmt.Sprint("r", w.IntN(200)))
}
func (w *world) moment() time.Time { return w.now.Add(-time.Duration(w.IntN(72*60)) * time.Minute) }

func (w *world) all() (runs []Run) {
	w.must(w.db.Select(w.Context(), &runs, "SELECT * FROM chute_runs WHERE state <> 'pruned' ORDER BY seq DESC"))
	return runs
}

func (w *world) takeSome(n int) {
	runs := make([]Run, n)
	for i := range runs {
		runs[i] = Run{
			ID: ulid.Make().String(), Folder: w.pick("", "In"), SHA256: fmt.Sprint(w.IntN(3000)), Started: Time{w.moment()}, Partner: w.pick("", "", "", "", "Named"),
			File: fmt.Sprintf("%s_%03d.%s", w.pick("Pay", "ÜBER", "50%"), w.IntN(1000), w.pick("csv", "XML")),
		}
		if runs[i].Partner != "" {
			w.partners[runs[i].ID] = []string{"named"}
		}
	}
	w.must(w.Take(w.Context(), Source{w.pick("f", "f", "g"), "t"}, runs, nil, nil))
}

func (w *world) prepare(flow string, limit int) {
	runs, err := w.Todo(w.Context(), flow, limit)
	w.must(err)
	var passes []Pass
	for _, run := range runs {
		run.Records = w.Int64N(100)
		partner := w.partner()
		pass := Pass{Run: run, PartnerKeys: []string{partner}, Shares: []Share{send(run, partner)}}
		pass.Shares[0].Deliveries[0].Number, pass.Shares[0].Deliveries[0].Queue = run.Version+1, w.pick("q", "q", "p")
		switch w.IntN(8) {
		case 0:
			pass.Failure, pass.Shares = "bad", nil
		case 1:
			pass.Shares[0] = hold(partner)
		}
		passes, w.partners[run.ID] = append(passes, pass), append(w.partners[run.ID], partner)
	}
	placed, err := w.Place(w.Context(), w.rules, passes)
	w.must(err)
	for _, one := range placed {
		for _, delivery := range one.Pending {
			w.queues[one.Run.ID] = append(w.queues[one.Run.ID], delivery.Queue)
		}
	}
}

func (w *world) step() {
	w.prepare(w.pick("f", "f", "g"), 50+w.IntN(400))
	pending, err := w.Sendable(w.Context(), Lane{Queue: w.pick("q", "q", "p")}, 0, 400)
	w.must(err)
	_, err = w.Finish(w.Context(), pending, make([]dynamic.Receipt, len(pending)))
	w.must(err)
	w.must(w.Reopen(w.Context(), pending[:len(pending)/50]))
	w.must(w.Release(w.Context(), []Cause{{Flow: "f", PartnerKey: w.partner(), Kind: HoldRoute}}))
	runs := slices.DeleteFunc(w.all(), func(r Run) bool { return r.State != Failed && r.State != Held })
	for _, i := range w.Perm(len(runs))[:min(len(runs), 4)] {
		if i%2 == 0 {
			w.must(w.Dismiss(w.Context(), runs[i]))
		} else {
			w.must(w.Retry(w.Context(), runs[i], 0))
		}
	}
}

func (w *world) filter(runs []Run) (f Filter) {
	maybe := func(set func()) {
		if w.IntN(3) == 0 {
			set()
		}
	}
	maybe(func() { f.State = State(w.pick(RunStates...)) })
	maybe(func() { f.Flow = w.pick("f", "f", "g", "none") })
	maybe(func() { f.PartnerKey = w.pick(w.partner(), w.partner(), "named") })
	maybe(func() { f.Queue = w.pick("q", "q", "p", "none") })
	maybe(func() { f.Since = w.moment() })
	maybe(func() { f.Until = w.moment() })
	maybe(func() {
		name := []rune(runs[w.IntN(len(runs))].Path())
		from := w.IntN(len(name))
		f.File = w.pick(strings.ToUpper(string(name[from:from+1+w.IntN(len(name)-from)])), string(name), "%_", "über_0")
	})
	return f
}

func (w *world) matches(f Filter, r Run) bool {
	return (f.State == "" || f.State == r.State) && (f.Flow == "" || f.Flow == r.Flow) &&
		(f.PartnerKey == "" || slices.Contains(w.partners[r.ID], f.PartnerKey)) && (f.Queue == "" || slices.Contains(w.queues[r.ID], f.Queue)) &&
		!r.Started.Before(f.Since) && (f.Until.IsZero() || r.Started.Before(f.Until)) && strings.Contains(strings.ToLower(r.Path()), strings.ToLower(f.File))
}

func (w *world) compare(searches int) {
	runs, hits := w.all(), 0
	for range searches {
		filter, want := w.filter(runs), []string(nil)
		for _, run := range runs {
			if w.matches(filter, run) {
				want = append(want, run.ID)
			}
		}
		if got := w.search(filter, 1+len(want)/3); !slices.Equal(got, want) {
			w.Fatalf("%+v finds %d runs, want %d", filter, len(got), len(want))
		}
		hits += min(len(want), 1)
	}
	if hits < searches/4 {
		w.Fatalf("only %d of %d searches find anything", hits, searches)
	}
	since, step := w.now.Add(-50*time.Hour).Truncate(Slot), 3*time.Hour
	states, cells := map[State]int64{}, map[string]int64{}
	for _, run := range runs {
		if states[run.State]++; run.State != Working && !run.Started.Before(since) {
			start := since.Add(run.Started.Sub(since).Truncate(step)).Unix()
			cells[fmt.Sprint(start, run.State, "files")]++
			cells[fmt.Sprint(start, run.State, "records")] += run.Records
		}
	}
	tally, err := w.Tally(w.Context())
	w.must(err)
	if maps.DeleteFunc(tally, func(_ State, n int64) bool { return n == 0 }); !maps.Equal(tally, states) {
		w.Fatalf("the tally is %v, want %v", tally, states)
	}
	periods, err := w.Activity(w.Context(), since, step)
	if w.must(err); len(periods) != 17 {
		w.Fatalf("%d periods", len(periods))
	}
	for _, p := range periods {
		for _, state := range outcomes {
			if p.Files[state] != cells[fmt.Sprint(p.Start.Unix(), state, "files")] || p.Records[state] != cells[fmt.Sprint(p.Start.Unix(), state, "records")] {
				w.Fatalf("%+v is wrong for %s", p, state)
			}
		}
	}
}

func searchesAgree(b *book) {
	w := &world{book: b, Rand: rand.New(rand.NewPCG(1, 2)), now: Now().Time, partners: map[string][]string{}, queues: map[string][]string{}}
	w.rules.Window = 1000 * time.Hour
	for _, n := range []int{400, 300, 20, 1, 30, 30, 30, 30, 30, 60} {
		w.takeSome(n)
		w.skipSeqs(w.IntN(2) * w.IntN(5*blockRuns))
		w.step()
	}
	var blocks int
	if b.must(b.db.Get(b.Context(), &blocks, "SELECT count(*) FROM chute_blocks")); blocks < 3 {
		b.Fatalf("only %d blocks are indexed", blocks)
	}
	w.compare(60)
	cutShort := b.newPruning(b.retention(0, 0))
	if b.must(cutShort.pruneRuns(b.Context())); cutShort.Pruned.Runs < 300 {
		b.Fatalf("only %+v", cutShort.Pruned)
	}
	w.compare(20)
	b.prune(0, 36*time.Hour)
	b.wantRows("chute_blocks WHERE pruned", 0)
	w.compare(20)
	w.takeSome(50)
	w.step()
	w.compare(20)
}

// sealBlock has the runs so far indexed.
func (b *book) sealBlock() {
	b.skipSeqs(blockRuns)
	b.place(b.take("seal", time.Now()))
}

func searchMasks(b *book) {
	run := Run{ID: ulid.Make().String(), File: "card-4111111111111111.csv", Started: Now(), Original: Original{File: "March.ZIP"}}
	b.must(b.Take(b.Context(), Source{"f", "t"}, []Run{run}, nil, nil))
	for range 2 {
		for text, want := range map[string]int{"card-4111": 0, "card-*": 1, "1111.csv": 1, "4111111111111111": 1, "march.zip": 1} {
			if got := b.search(Filter{File: text}, 5); len(got) != want {
				b.Fatalf("%q finds %d runs, want %d", text, len(got), want)
			}
		}
		b.sealBlock()
	}
}

func searchAfterRetake(b *book) {
	run := Run{ID: ulid.Make().String(), File: "a.pgp", Location: "v@1", Started: Time{time.Now().Add(-time.Hour)}}
	run.Original = Original{File: "a.pgp", Refusal: Refusal{Trigger: "t", Problem: "no key"}}
	b.must(b.Take(b.Context(), Source{"f", "t"}, []Run{run}, nil, nil))
	_, err := b.Place(b.Context(), b.rules, []Pass{{Run: b.fresh(run), Failure: "no key"}})
	b.must(err)
	b.sealBlock()
	refused, err := b.Refused(b.Context(), Source{"f", "t"})
	if b.must(err); len(refused) != 1 {
		b.Fatalf("%d refused runs", len(refused))
	}
	run = refused[0]
	run.File, run.Location, run.Original, run.Started = "plain.csv", "v@2", Original{}, Now()
	b.must(b.Take(b.Context(), Source{"f", "t"}, []Run{run}, nil, nil))
	tally, err := b.Tally(b.Context())
	if got := b.search(Filter{File: "plain", State: Working, Since: run.Started.Time}, 5); len(got) != 1 || tally[Failed] != 0 || err != nil {
		b.Fatalf("found %v, with the tally %v and error %v", got, tally, err)
	}
}

func FuzzBucket(f *testing.F) {
	f.Add("term", []byte{0, 1, 15, 255})
	f.Add("", slices.Repeat([]byte{1, 2, 3}, 400))
	f.Fuzz(func(t *testing.T, term string, data []byte) {
		bucket(data).find(term).set() // damage must not panic
		var p posting
		var want runSet
		for i, step := range data {
			seq := int64(i)*int64(step) + blockRuns
			p = p.with(seq)
			want.put(seq, true)
		}
		if got := newBucket(map[string]posting{term: p, term + "x": want.posting()}); *got.find(term).set() != want || *got.find(term + "x").set() != want {
			t.Fatal("the runs have changed")
		}
	})
}
