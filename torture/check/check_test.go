package check

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/chute/chute/torture/input"
)

// outcome is what a faultless chute leaves, for a test to spoil.
type outcome struct {
	files     []*input.File
	messages  []Message
	rows      [][]byte
	documents []document
	runs      []Run
	receipts  []receipt
}

type document struct {
	name    string
	content []byte
}

func faultless() *outcome {
	o := &outcome{files: input.Plan(1, 12_000, 400)}
	for _, f := range o.files {
		run := Run{ID: fmt.Sprint("R", f.Number), Flow: f.Flow, File: f.Name(), SHA256: f.SHA256(), State: f.Fate, Records: f.Rows, Receipts: 1}
		r := receipt{Number: 1}
		for _, partner := range f.Partners {
			for _, route := range partner.Routes {
				if f.Fate == input.Done && f.ShareOf(partner, 0, f.Rows).Records > 0 {
					r.Deliveries = append(r.Deliveries, o.deliver(fmt.Sprint(run.ID, ".", len(r.Deliveries)+1), f, partner, route))
				}
			}
		}
		if f.Fate == input.Failed {
			run.Error = "not a number: " + input.BadAmount
		}
		r.Run = run
		o.runs, o.receipts = append(o.runs, run), append(o.receipts, r)
	}
	return o
}

func (o *outcome) deliver(id string, f *input.File, partner *input.Partner, route input.Route) delivered {
	var records [][]byte
	var cents int64
	for row := range f.Rows {
		if r := f.Record(row); r.Partner == partner {
			records, cents = append(records, r.AppendJSON(nil)), cents+r.Cents
		}
	}
	line, sum := delivered{ID: id, Partner: partner.Name, Read: len(records), Written: len(records)}, fmt.Sprintf("%.2f", float64(cents)/100)
	line.Totals.Amount = total{sum, sum}
	switch route.Place {
	case input.Table:
		line.Destination, o.rows = route.Place, append(o.rows, records...)
	case input.Folder:
		line.Destination, o.documents = route.Place, append(o.documents, document{f.Stem() + "-" + partner.Name + ".ndjson", bytes.Join(records, []byte("\n"))})
	default:
		line.Queue, line.First = route.Place, uint64(len(o.messages)+1)
		chunks := slices.Collect(slices.Chunk(records, route.PerMessage))
		for n, chunk := range chunks {
			line.Last = uint64(len(o.messages) + 1)
			o.messages = append(o.messages, Message{
				route.Place, line.Last, fmt.Sprint(id, ".", n+1), fmt.Sprint(len(chunks)), partner.Name, f.Name(), bytes.Join(chunk, []byte("\n")),
			})
		}
	}
	return line
}

func (o *outcome) check(t *testing.T) Report {
	c := New(o.files)
	for _, m := range o.messages {
		c.Message(m)
	}
	for _, row := range o.rows {
		c.Row(row)
	}
	for _, d := range o.documents {
		if err := c.Document(d.name, bytes.NewReader(d.content)); err != nil {
			t.Fatal(err)
		}
	}
	for _, run := range o.runs {
		c.Run(run)
	}
	for _, r := range o.receipts {
		body, _ := json.Marshal(r)
		c.Receipt("chute.runs."+r.Flow, body)
	}
	return c.Finish()
}

// middle is the place of the second of many one-record messages in a delivery to the queue that several partners share.
func (o *outcome) middle() int {
	return slices.IndexFunc(o.messages, func(m Message) bool {
		return m.Queue == "pay.shared" && strings.HasSuffix(m.ID, ".2") && len(m.Count) > 1 && !bytes.Contains(m.Body, []byte("\n"))
	})
}

func (o *outcome) first(fate input.Fate) int {
	return slices.IndexFunc(o.files, func(f *input.File) bool { return f.Fate == fate })
}

// replicated is a receipt whose first delivery, and no other, went to a queue that can't lose its tail.
func (o *outcome) replicated() *receipt {
	return &o.receipts[slices.IndexFunc(o.receipts, func(r receipt) bool {
		return len(r.Deliveries) == 1 && strings.HasPrefix(r.Deliveries[0].Queue, input.Replicated)
	})]
}

func TestFaultlessOutcomePasses(t *testing.T) {
	o := faultless()
	report := o.check(t)
	for kind, finding := range report.Findings {
		t.Errorf("%s: %v", kind, finding)
	}
	if report.Records < 12_000 || report.Runs != len(o.files) || len(o.rows) == 0 || len(o.documents) == 0 {
		t.Errorf("it checked too little: %+v", report)
	}
}

func TestEveryFaultIsFound(t *testing.T) {
	const some = -1
	for name, c := range map[string]struct {
		kind  Kind
		count int
		spoil func(o *outcome, i int)
	}{
		"a lost message":     {Lost, 1, func(o *outcome, i int) { o.messages = slices.Delete(o.messages, i, i+1) }},
		"a lost last row":    {Lost, 1, func(o *outcome, _ int) { o.rows = o.rows[:len(o.rows)-1] }},
		"a lost document":    {Lost, some, func(o *outcome, _ int) { o.documents = o.documents[1:] }},
		"a message twice":    {Repeated, 1, func(o *outcome, i int) { o.messages = slices.Insert(o.messages, i, o.messages[i]) }},
		"a late second copy": {Repeated, 1, func(o *outcome, i int) { o.messages = append(o.messages, o.messages[i]) }},
		"a row twice":        {Repeated, 1, func(o *outcome, _ int) { o.rows = append(o.rows, o.rows[0]) }},
		"a document twice":   {Repeated, some, func(o *outcome, _ int) { o.documents = append(o.documents, o.documents[0]) }},
		"a changed amount":   {Changed, 1, func(o *outcome, _ int) { o.rows[3] = bytes.Replace(o.rows[3], []byte("."), []byte("0."), 1) }},
		"swapped records": {OutOfOrder, 1, func(o *outcome, i int) {
			o.messages[i].Body, o.messages[i+1].Body = o.messages[i+1].Body, o.messages[i].Body
		}},
		"swapped files": {OutOfOrder, some, func(o *outcome, _ int) { slices.Reverse(o.documents) }},
		"a delivery in two parts": {Split, 1, func(o *outcome, _ int) {
			i := slices.IndexFunc(o.documents, func(d document) bool { return bytes.Contains(d.content, []byte("\n")) })
			cut := bytes.LastIndexByte(o.documents[i].content, '\n')
			o.documents = append(o.documents, document{o.documents[i].name, o.documents[i].content[cut+1:]})
			o.documents[i].content = o.documents[i].content[:cut]
		}},
		"another's queue": {Unexpected, 1, func(o *outcome, i int) { o.messages[i].Queue = "pay.P00" }},
		"a stranger":      {Unexpected, 1, func(o *outcome, _ int) { o.rows = append(o.rows, []byte(`{"id":"0/999999"}`)) }},
		"a bad file's record": {Unexpected, 1, func(o *outcome, _ int) {
			o.rows = append(o.rows, o.files[o.first(input.Failed)].Record(0).AppendJSON(nil))
		}},
		"a wrong id":          {Mislabelled, 1, func(o *outcome, i int) { o.messages[i].ID += "0" }},
		"a wrong count":       {Mislabelled, 1, func(o *outcome, i int) { o.messages[i].Count = "2" }},
		"a renamed document":  {Mislabelled, 1, func(o *outcome, _ int) { o.documents[0].name += ".2" }},
		"a held run":          {WrongRun, 1, func(o *outcome, _ int) { o.runs[o.first(input.Done)].State = "held" }},
		"an accepted copy":    {WrongRun, 1, func(o *outcome, _ int) { o.runs[o.first(input.Duplicate)].State = input.Done }},
		"an unplanned reason": {WrongRun, 1, func(o *outcome, _ int) { o.runs[o.first(input.Failed)].Error = "disk full" }},
		"a file with no run":  {WrongRun, 1, func(o *outcome, _ int) { o.runs = o.runs[1:] }},
		"a file taken twice":  {WrongRun, 1, func(o *outcome, _ int) { o.runs = append(o.runs, o.runs[0]) }},
		"no receipt":          {WrongReceipt, 1, func(o *outcome, _ int) { o.receipts = o.receipts[1:] }},
		"a receipt twice":     {WrongReceipt, some, func(o *outcome, _ int) { o.receipts = append(o.receipts, o.receipts[0]) }},
		"a wrong total":       {WrongReceipt, 1, func(o *outcome, _ int) { o.replicated().Deliveries[0].Totals.Amount.Written += "1" }},
		"a wrong sequence":    {WrongReceipt, 1, func(o *outcome, _ int) { o.replicated().Deliveries[0].Last++ }},
	} {
		t.Run(name, func(t *testing.T) {
			o := faultless()
			c.spoil(o, o.middle())
			findings := o.check(t).Findings
			if got := findings[c.kind]; got == nil || c.count != some && got.Count != c.count {
				t.Errorf("got %v, want %d %s", got, c.count, c.kind)
			}
			if c.kind == OutOfOrder && (findings[Lost] != nil || findings[Repeated] != nil) {
				t.Errorf("records that were only late count as lost or repeated: %v, %v", findings[Lost], findings[Repeated])
			}
		})
	}
}

func TestCheckerSharesNoCodeWithChute(t *testing.T) {
	imports, err := exec.Command("go", "list", "-deps", "-f", "{{if not .Standard}}{{.ImportPath}}{{end}}").Output()
	if err != nil {
		t.Fatal(err)
	}
	for path := range strings.FieldsSeq(string(imports)) {
		if !strings.Contains(path, "/torture/") {
			t.Errorf("it imports %s", path)
		}
	}
}
