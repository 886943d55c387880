package formula

import "github.com/chute/chute/record"

// Scope is the names that a formula can use.
type Scope struct {
	Fields  record.Layout // the record's; a field beats a context name
	Context record.Layout // groups such as file, run and vars
}

// Env is the values of a Scope for one record. It belongs to one goroutine,
// which reuses it for any number of formulas and records.
type Env struct {
	Row     []record.Value
	Context []record.Value // may be longer than the scope's
	Arena   *record.Arena  // holds the text and lists that formulas make
}
