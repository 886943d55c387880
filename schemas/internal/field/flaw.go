package field

import (
	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas/internal/text"
)

// Flaw is what is wrong with a value, and what to do.
type Flaw struct{ Problem, Remedy string }

// Error is the error for a flaw in the field's value.
func (f *Field) Error(text string, flaw *Flaw) *record.Error {
	return &record.Error{
		Field: record.Safe(f.Name), Value: record.Show(text, f.Type.HoldsSensitive()),
		Problem: flaw.Problem, Remedy: flaw.Remedy,
	}
}

// Within names the field that holds the one which err is about.
func (f *Field) Within(err *record.Error) *record.Error {
	err.Field = record.Safe(f.Name) + "." + err.Field
	return err
}

// FlawNameless is for a group that arrives where no type names its members.
var FlawNameless = &Flaw{"is a group whose fields have no known names", "give every branch of its formula the same type"}

// FlawLikeNull is for a value that is written as one of the field's `nulls`.
var FlawLikeNull = &Flaw{"would be read back as null", "take it out of `nulls`"}

// Unsound is the flaw of text that has bytes which are not of its encoding.
func Unsound(charset *text.Charset) *Flaw {
	err := charset.Unsound(0, "")
	return &Flaw{err.Problem, err.Remedy}
}

// FlawLineEnd is for a value in a record that is a line.
var FlawLineEnd = &Flaw{"has a line end, which would split the record", "replace it in the mapping"}

// Unwritable is the flaw of text that an encoding can't hold.
func Unwritable(charset *text.Charset) *Flaw {
	return &Flaw{"has a character that " + charset.Name + " lacks", "replace it in the mapping, or change the schema's `encoding`"}
}
