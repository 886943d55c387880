package text

import (
	"fmt"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/record"
)

// SendAgain is the remedy for a file that ends too soon.
const SendAgain = "it seems to be cut off, so have it sent again"

// CutOff is the error for a file that ends within its document.
func CutOff(line int64, problem string) *record.Error {
	return &record.Error{Line: line, Problem: problem, Remedy: SendAgain}
}

// IsCutOff reports whether CutOff made err.
func IsCutOff(err error) bool { return record.AsError(err).Remedy == SendAgain }

// TooDeep is the error for nesting of more than limit levels.
func TooDeep(line int64, limit int) *record.Error {
	return &record.Error{
		Line: line, Problem: fmt.Sprintf("values are nested more than %d deep", limit),
		Remedy: "if that is right, raise the schema's `max_depth`", Limit: true,
	}
}

// TooLong is the error for a record of more than limit bytes.
func TooLong(line int64, limit int) *record.Error {
	return &record.Error{Line: line, Problem: "the record is longer than " + definition.Size(limit).String(), Remedy: raiseMaxRecord, Limit: true}
}

const raiseMaxRecord = "if that is right, raise the schema's `max_record`"

// IsTooLong reports whether TooLong made err.
func IsTooLong(err error) bool { return record.AsError(err).Remedy == raiseMaxRecord }
