package flow

import (
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/lookup"
)

var texts = Texts{
	Schemas: map[string]Text{
		"in":     {Content: "{format: csv, fields: {partner: string, n: int}}"},
		"line":   {Content: "{format: csv, header: false}"},
		"pairs":  {Content: "{format: json, per_message: 2}"},
		"small":  {Content: "{format: fixed, fields: {n: {type: int, width: 2}}}"},
		"packed": {Content: "{format: fixed, fields: {partner: {type: string, width: 1}, n: {type: int, width: 16}}}"},
	},
	Mappings: map[string]Text{
		"where":  {Content: "steps: [map: {who: run.partner, n: n, record: run.record}]"},
		"odd":    {Content: "steps: [filter: n % 2 == 1, map: {n: n}]"},
		"invert": {Content: "steps: [map: {n: 12 / n, m: 24 / n}]"},
		"late":   {Content: "steps: [sort: n desc, map: {n: 12 / n}]"},
		"many":   {Content: "steps: [each: {of: '1..(n % 9000 == 0 ? 70000 : n % 3)', as: i}, distinct: [n, i], map: {who: run.partner, n: n, i: i}]"},
		"once":   {Content: "steps: [distinct: n % 20000, map: {n: 12 / (n % 5000)}]"},
		"greedy": {Content: "{max_state: 1KiB, steps: [distinct: n]}"},
		"swap":   {Content: "steps: [set: {n: partner, partner: n, twice: n * 2, file: twice + 1, name: file.name}]"},
	},
}

// trial is a job with its messages and faults kept in memory.
type trial struct {
	*Result
	queues map[string][]string
	faults []string
}

func route(partner, name string, columns ...string) lookup.Route {
	r := lookup.NewRoute("f", partner)
	r.Name = name
	for pair := range slices.Chunk(columns, 2) {
		if err := r.Set(pair[0], pair[1]); err != nil {
			panic(err)
		}
	}
	return r
}

func newFlow(t testing.TB, spec Spec) *Flow {
	catalog, err := NewCatalog(texts)
	if err != nil {
		t.Fatal(err)
	}
	spec.Schema, spec.Queue, spec.TargetSchema = "in", "q.{partner}", "line"
	if spec.Lookup == nil {
		spec.Lookup = &LookupSpec{Key: "partner"}
	}
	f, err := New("f", spec, catalog)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func prepare(t testing.TB, f *Flow, job Job, rows string, routes ...lookup.Route) trial {
	t.Helper()
	tr := trial{queues: map[string][]string{}}
	job.File, job.Content, job.Routes = runctx.File{Name: "a.csv"}, strings.NewReader("partner,n\n"+rows), lookup.NewIndex(routes)
	job.Output = func(d *Delivery) (Sink, error) {
		return NewPacker(d, 60, Whole(func(message []byte) error {
			tr.queues[d.Queue.Subject] = append(tr.queues[d.Queue.Subject], strings.TrimSpace(string(message)))
			return nil
		})), nil
	}
	job.Report = func(fault Fault) error {
		tr.faults = append(tr.faults, fault.Error.Error())
		return nil
	}
	var err error
	if tr.Result, err = f.Prepare(t.Context(), job); err != nil {
		t.Fatal(err)
	}
	return tr
}

func (tr trial) want(t *testing.T, queue string, messages ...string) {
	t.Helper()
	if tr.Failure != nil || !slices.Equal(tr.queues[queue], messages) {
		t.Fatalf("%s has %.200q, want %.200q; failure: %v", queue, tr.queues[queue], messages, tr.Failure)
	}
}

func (tr trial) wantFailure(t *testing.T, text string) {
	t.Helper()
	if tr.Failure == nil || !strings.Contains(tr.Failure.Error(), text) {
		t.Fatalf("the failure is %v, want %q", tr.Failure, text)
	}
}

func TestAMixedFileOfManyChunksKeepsEachPartnersOrder(t *testing.T) {
	random, want := rand.New(rand.NewPCG(1, 2)), map[string][]string{}
	var rows strings.Builder
	first := map[string]string{}
	for n := 1; n <= 100_000; n++ {
		// Later partners appear only in later chunks, under two spellings.
		partner := fmt.Sprint([]string{"p", "P"}[random.IntN(2)], random.IntN(1+n/500))
		if first[lookup.Fold(partner)] == "" {
			first[lookup.Fold(partner)] = partner
		}
		if fmt.Fprintf(&rows, "%s,%d\n", partner, n); n%1000 == 0 {
			rows.WriteString(",\n")
		}
		name := first[lookup.Fold(partner)]
		if want["q."+name] = append(want["q."+name], fmt.Sprintf("%s,%d,%[2]d", name, n)); n%2 == 1 && n > 50 {
			want["odd."+name] = append(want["odd."+name], fmt.Sprint(n))
		}
	}
	tr := prepare(t, newFlow(t, Spec{}), Job{}, rows.String(),
		route("*", "main", "mapping", "where"), route("*", "odd", "mapping", "odd", "condition", "n > 50", "queue", "odd.{partner}"))
	for queue, messages := range want {
		tr.want(t, queue, messages...)
	}
	if tr.Records != 100_000 || len(tr.queues) != len(want) {
		t.Fatalf("%d records in %d queues, want %d queues", tr.Records, len(tr.queues), len(want))
	}
}

func TestStepsThatSeeRowsInOrderKeepItAcrossChunks(t *testing.T) {
	var rows strings.Builder
	want := map[string][]string{}
	for n := 1; n <= 40_000; n++ {
		partner, items := []string{"A", "B", "C"}[n%7%3], n%3
		if fmt.Fprintf(&rows, "%s,%d\n", partner, n); n%9000 == 0 {
			items = 70_000 // more than a worker keeps
		}
		for i := 1; i <= items; i++ {
			want["q."+partner] = append(want["q."+partner], fmt.Sprintf("%s,%d,%d", partner, n, i))
		}
		want["all."+partner] = append(want["all."+partner], fmt.Sprint(partner, ",", n))
	}
	tr := prepare(t, newFlow(t, Spec{}), Job{}, rows.String(), route("*", "a", "queue", "all.{partner}"), route("*", "b", "mapping", "many"))
	for queue, messages := range want {
		tr.want(t, queue, messages...)
	}

	tr = prepare(t, newFlow(t, Spec{OnError: OnErrorSkip, Lookup: &LookupSpec{Key: `"A"`}}), Job{}, rows.String(), route("A", "main", "mapping", "once"))
	if got := tr.Partners[0].Deliveries[0].Counts; got != (Counts{40_000, 20_000, 4, 19_996}) || len(tr.faults) != 4 || !strings.Contains(tr.faults[3], "line 20001") {
		t.Errorf("the counts are %+v, and the faults %q", got, tr.faults)
	}
}

func TestABadRecordIsReportedBeforeALaterOnePassesALimit(t *testing.T) {
	rows := "A,x\n"
	for n := range 100 {
		rows += fmt.Sprintln("A,", n)
	}
	tr := prepare(t, newFlow(t, Spec{}), Job{}, rows, route("A", "main", "mapping", "greedy"))
	if tr.wantFailure(t, "line 2, field n"); len(tr.faults) != 2 || !strings.Contains(tr.faults[1], "max_state") {
		t.Errorf("the faults are %q", tr.faults)
	}
}

func TestOnlyThePartnersThatCanNotGoAreHeld(t *testing.T) {
	tr := prepare(t, newFlow(t, Spec{}), Job{}, "ok,1\nnone,1\noff,1\npicky,2\npicky,1\nunfit,1\n",
		route("OK", "main"), route("off", "main", "enabled", "false"), route("picky", "main", "condition", "n > 1"),
		route("unfit", "a"), route("unfit", "b", "mapping", "gone"))
	tr.want(t, "q.OK", "ok,1")
	for i, want := range []string{"", "has no route", "is disabled", "takes the record on line 6", `route unfit/b can't be used: unknown mapping "gone"`} {
		if hold := tr.Partners[i].Hold; !strings.Contains(hold, want) || want == "" && hold != "" {
			t.Errorf("partner %d is held for %q, want %q", i, hold, want)
		}
	}
}

func TestAKeyThatPassesForACardNeedsARouteOfItsOwn(t *testing.T) {
	const card = "4111111111111111"
	tr := prepare(t, newFlow(t, Spec{}), Job{}, card+",1\n", route("*", "main"))
	if hold := tr.Partners[0].Hold; len(tr.queues) > 0 || !strings.Contains(hold, "passes for a card number") || strings.Contains(hold, card) {
		t.Fatalf("sent %v, and held for %q", tr.queues, hold)
	}
	prepare(t, newFlow(t, Spec{}), Job{}, card+",1\n", route(card, "main")).want(t, "q."+card, card+",1")
}

func TestSkippingAccountsForEveryRecord(t *testing.T) {
	f := newFlow(t, Spec{OnError: OnErrorSkip})
	routes := []lookup.Route{
		route("a", "1", "mapping", "invert"), route("a", "2", "mapping", "odd", "target_schema", "small", "queue", "small"),
	}
	tr := prepare(t, f, Job{}, "a,3\na,x\na,0\n,4\na,300\na,101\nTOTAL,many\n", routes...)
	tr.want(t, "small", "03")
	if len(tr.Partners) != 1 || tr.Records != 7 || tr.Rejected != 5 || len(tr.faults) != 6 {
		t.Fatalf("got %+v, with %q", tr.Result, tr.faults)
	}
	for i, want := range []Counts{{Read: 5, Rejected: 2, Written: 3}, {Read: 5, Filtered: 2, Rejected: 2, Written: 1}} {
		if got := tr.Partners[0].Deliveries[i].Counts; got != want {
			t.Errorf("delivery %d has %+v, want %+v", i, got, want)
		}
	}
	prepare(t, f, Job{}, "a,x\na,y\n", routes...).wantFailure(t, "line 2")
}

func TestAFailingFileReportsItsFirstThousandErrorsInOrder(t *testing.T) {
	tr := prepare(t, newFlow(t, Spec{}), Job{}, strings.Repeat(strings.Repeat("a,1\n", 99)+"a,x\n", 1500), route("a", "main"))
	tr.wantFailure(t, `a.csv, line 101, field n: "x"`)
	if len(tr.faults) != MaxFaults || !strings.Contains(tr.faults[MaxFaults-1], "line 100001,") || tr.Whole {
		t.Fatalf("%d faults, the last %q; whole: %v", len(tr.faults), tr.faults[len(tr.faults)-1], tr.Whole)
	}
}

func TestWhatFailsAFileEvenWhenSkipping(t *testing.T) {
	f, anyone := newFlow(t, Spec{OnError: OnErrorSkip, MaxPartners: 2}), route("*", "main")
	prepare(t, f, Job{Partner: "a"}, "A,1\nb,2\n", anyone).wantFailure(t, `line 3, field partner: "b" is not "a"`)
	prepare(t, f, Job{}, "a,1\nb,2\nc,3\n", anyone).wantFailure(t, "max_partners")
	prepare(t, f, Job{}, "a,1\n"+strings.Repeat("b", 70)+",2\n", anyone).wantFailure(t, "line 3: the message for")
}

func TestAWindowAndSkippedPartners(t *testing.T) {
	job := Job{Start: 2, End: 6, Skip: func(key string) bool { return key == "b" }}
	tr := prepare(t, newFlow(t, Spec{}), job, "a,bad\na,2\nb,bad\na,4\na,5\na,bad\n", route("*", "main", "target_schema", "pairs", "mapping", "odd"))
	tr.want(t, "q.a", `[{"n":5}]`)
}

func TestAStepSeesItsInputAndItsNewNames(t *testing.T) {
	prepare(t, newFlow(t, Spec{}), Job{}, "a,4\n", route("a", "main", "mapping", "swap")).want(t, "q.a", "4,a,8,9,a.csv")
}

func TestAPinnedFlowGivesTheSameOutput(t *testing.T) {
	f := newFlow(t, Spec{OnError: OnErrorSkip, Lookup: &LookupSpec{Key: "upper(partner)", Query: "q", Database: "postgres://u:secret@h/d"}})
	pinned, err := FromPin(f.Pin())
	if err != nil || strings.Contains(f.Pin(), "secret") || pinned.Pin() != f.Pin() {
		t.Fatalf("pinned %s, %v", f.Pin(), err)
	}
	prepare(t, pinned, Job{}, "a,1\na,x\n", route("*", "main", "mapping", "where")).want(t, "q.A", "A,1,1")
}

func TestAFailedReadIsNotTheFilesFault(t *testing.T) {
	broken := errors.New("the disk is away")
	_, err := newFlow(t, Spec{}).Prepare(t.Context(), Job{
		Content: io.MultiReader(strings.NewReader("partner,n\n"+strings.Repeat("a,1\n", 100_000)), iotest.ErrReader(broken)),
		Output: func(d *Delivery) (Sink, error) {
			return NewPacker(d, math.MaxInt, func([]byte, bool) error { return nil }), nil
		},
	})
	if !errors.Is(err, broken) {
		t.Fatalf("got %v", err)
	}
}

func TestARecordThatTwoRoutesRejectAfterASortCountsOnce(t *testing.T) {
	tr := prepare(t, newFlow(t, Spec{OnError: OnErrorSkip}), Job{}, "a,0\na,3\na,0\na,4\n",
		route("a", "one", "mapping", "late"), route("a", "two", "mapping", "late", "queue", "two"))
	if tr.want(t, "two", "3", "4"); tr.Rejected != 2 {
		t.Errorf("%d records were rejected, want 2", tr.Rejected)
	}
}

func TestAPreviewMasksACardNumberThatTouchesOtherDigits(t *testing.T) {
	r := route("1", "main", "target_schema", "packed")
	shown, _ := prepare(t, newFlow(t, Spec{}), Job{Samples: 1}, "1,4111111111111111\n", r).Partners[0].Deliveries[0].Preview()
	if text := fmt.Sprint(shown); strings.Contains(text, "411111") || !strings.Contains(text, "****1111") {
		t.Errorf("it shows %s", text)
	}
}
