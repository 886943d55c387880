package check

import "fmt"

// Kind is a way to break a guarantee.
type Kind string

// The kinds. The first five count records.
const (
	Lost         Kind = "lost"
	Repeated     Kind = "repeated"
	Changed      Kind = "changed"
	OutOfOrder   Kind = "out of order"
	Unexpected   Kind = "unexpected"
	Split        Kind = "split deliveries"
	Mislabelled  Kind = "wrong headers or names"
	WrongRun     Kind = "wrong runs"
	WrongReceipt Kind = "wrong receipts"
)

// Kinds lists them all.
var Kinds = []Kind{Lost, Repeated, Changed, OutOfOrder, Unexpected, Split, Mislabelled, WrongRun, WrongReceipt}

const maxExamples = 5

// Report counts what was checked. A run has passed if it has no findings.
type Report struct {
	Records, Messages, Deliveries, Runs, Receipts int
	Resent                                        int // runs that finished again, after a lone server lost their messages
	Findings                                      map[Kind]*Finding
}

// Finding is all the faults of one kind.
type Finding struct {
	Count    int
	Examples []string // the first few
}

func (c *Checker) found(kind Kind, count int, format string, args ...any) {
	finding := c.report.Findings[kind]
	if finding == nil {
		finding = &Finding{}
		c.report.Findings[kind] = finding
	}
	if finding.Count += count; len(finding.Examples) < maxExamples {
		finding.Examples = append(finding.Examples, fmt.Sprintf(format, args...))
	}
}
