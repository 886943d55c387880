package check

import (
	"slices"
	"strings"

	"github.com/chute/chute/torture/input"
)

// Run is what chute lists of a file.
type Run struct {
	ID, Flow, File, SHA256, Error string
	State                         input.Fate
	Records, Receipts             int
}

type run struct {
	Run
	file     *input.File
	receipts int
}

// Run checks one that chute lists.
func (c *Checker) Run(r Run) {
	c.report.Runs++
	number, ok := slices.BinarySearchFunc(c.files, r.File, func(f *input.File, name string) int { return strings.Compare(f.Name(), name) })
	if !ok {
		c.found(WrongRun, 1, "run %s is of %s, which was never dropped", r.ID, r.File)
		return
	}
	f := c.files[number]
	c.runs[r.ID] = &run{Run: r, file: f}
	if other := c.runOf[number]; other != nil {
		c.found(WrongRun, 1, "%s has two runs: %s is %s, and %s is %s", r.File, other.ID, other.State, r.ID, r.State)
	}
	c.runOf[number] = c.runs[r.ID]
	switch {
	case r.State != f.Fate:
		c.found(WrongRun, 1, "run %s of %s is %s, and should be %s: %s", r.ID, r.File, r.State, f.Fate, r.Error)
	case r.State == input.Failed && !strings.Contains(r.Error, input.BadAmount):
		c.found(WrongRun, 1, "run %s of %s failed for another reason than its bad amount: %s", r.ID, r.File, r.Error)
	case r.Flow != f.Flow || r.SHA256 != f.SHA256() || r.State == input.Done && r.Records != f.Rows:
		c.found(WrongRun, 1, "%s has %d records, the flow %s and the hash %s, but its run is %+v", r.File, f.Rows, f.Flow, f.SHA256(), r)
	}
}

func (c *Checker) finishRun(f *input.File) {
	r := c.runOf[f.Number]
	if r == nil {
		c.found(WrongRun, 1, "%s has no run", f.Name())
		return
	}
	if r.State == f.Fate && (r.receipts == 0 || r.receipts != r.Receipts) {
		c.found(WrongReceipt, 1, "run %s of %s is %s, and has %d receipts; the ledger says %d", r.ID, r.File, r.State, r.receipts, r.Receipts)
	}
	for _, d := range c.deliveriesOf(f) {
		if d.messages > 0 && !strings.HasPrefix(d.id, r.ID+".") {
			c.found(Mislabelled, 1, "%s has %s as delivery %s, but its run is %s", d.place, f.Name(), d.id, r.ID)
		}
	}
}
