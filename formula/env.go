package formula

import (
	"math/bits"

	"github.com/chute/chute/record"
)

// Scope is the names that a formula can use.
type Scope struct {
	Fields  record.Layout // the record's; a field beats a context name
	Context record.Layout // groups such as file, run and vars
	Totals  Totals        // nil where count and sum take only lists
}

// Env is the values of a Scope for one record. It belongs to one goroutine,
// which reuses it for any number of formulas and records.
type Env struct {
	Row     []record.Value
	Context []record.Value // may be longer than the scope's
	Arena   *record.Arena  // holds the text and lists that formulas make

	variables []record.Value // of let and of predicates
	scratch   []byte         // text whose length is not known until it is made
	spent     int            // of the budget
	failure   *failure       // the first of this evaluation
}

// One budget bounds both the work and the memory of an evaluation. A byte that
// is made or read costs 1.
//
// A failure spends all of it. Evaluation then runs on with nulls, which does
// no more work, so that no closure has to pass an error up.
const (
	budget   = 64 << 20
	itemCost = 32 // of an item of a list or group
	stepCost = 16 // of an operation in a predicate
)

// spend reports whether the budget allows for cost.
func (e *Env) spend(cost int) bool {
	e.spent += cost
	return e.spent <= budget
}

// spendTimes is spend(count * cost) for a count that may be of any size.
func (e *Env) spendTimes(count int64, cost int) bool {
	return e.spend(int(min(min(count, budget+1)*int64(cost), budget+1)))
}

// spendSorting spends what it costs to sort n items.
func (e *Env) spendSorting(n int) bool { return e.spendTimes(int64(n), stepCost*bits.Len(uint(n))) }

// weigh spends what it costs to read all of v.
func (e *Env) weigh(v record.Value) bool {
	switch v.Kind() {
	case record.String:
		return e.spend(len(v.Text()))
	case record.List, record.Group:
		for _, item := range v.Items() {
			if !e.spend(itemCost) || !e.weigh(item) {
				return false
			}
		}
	}
	return true
}

// text lends n bytes, if the budget allows.
func (e *Env) text(n int) ([]byte, bool) {
	if !e.spend(n) {
		return nil, false
	}
	return e.Arena.Bytes(n), true
}

// items lends n values, if the budget allows.
func (e *Env) items(n int) ([]record.Value, bool) {
	if !e.spendTimes(int64(n), itemCost) {
		return nil, false
	}
	return e.Arena.Values(n), true
}

// keep makes a value of text that was appended to scratch[:0].
func (e *Env) keep(text []byte) record.Value {
	e.scratch = text
	if !e.spend(len(text)) {
		return null
	}
	return e.Arena.Keep(text)
}

// reserve makes room for n variables.
func (e *Env) reserve(n int) {
	if len(e.variables) < n {
		e.variables = make([]record.Value, n)
	}
}
