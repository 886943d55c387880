package record

import (
	"errors"
	"strconv"
	"strings"
)

// Error is something wrong with a file's data: where, what, and what to do.
// Whoever finds it fills in what they know, and those above add the rest.
type Error struct {
	File    string `json:"file,omitempty"`
	Line    int64  `json:"line,omitempty"`
	Record  int64  `json:"record,omitempty"`
	Offset  *int64 `json:"offset,omitempty"` // bytes before the fault, in a file without lines; Line then counts its records
	Field   string `json:"field,omitempty"`
	Value   string `json:"value,omitempty"` // always made by Show, so safe to print
	Problem string `json:"problem"`         // reads on from the value: "is not a date"
	Remedy  string `json:"remedy,omitempty"`
	Limit   bool   `json:"-"` // the data is past a limit on memory, rather than wrong
}

// Error reads like: a.csv, line 3, txn_date: "02/30/2026" is not a date; correct it.
func (e *Error) Error() string {
	var where []string
	if e.File != "" {
		where = append(where, e.File)
	}
	if e.Line > 0 {
		where = append(where, place(e.Line, e.Offset))
	}
	if e.Field != "" {
		where = append(where, "field "+e.Field)
	}
	text := e.Problem
	if e.Value != "" {
		text = `"` + e.Value + `" ` + text
	}
	if len(where) > 0 {
		text = Safe(strings.Join(where, ", ")) + ": " + text
	}
	if e.Remedy != "" {
		text += "; " + e.Remedy
	}
	return SafeLines(text) // the problem may be a formula with a caret under it
}

// AsError returns the Error in err's chain, or a new one with err as its problem.
func AsError(err error) *Error {
	if found, ok := errors.AsType[*Error](err); ok {
		return found
	}
	return &Error{Problem: err.Error()}
}

// At places the error at a row, and returns it.
func (e *Error) At(origin Origin) *Error {
	if e.Line, e.Record = origin.Line, origin.Record; e.Offset == nil {
		e.Offset = origin.offset()
	}
	return e
}

func place(line int64, offset *int64) string {
	if offset == nil {
		return "line " + strconv.FormatInt(line, 10)
	}
	return "record " + strconv.FormatInt(line, 10) + ", offset " + strconv.FormatInt(*offset, 10)
}
