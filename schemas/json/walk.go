package json

import (
	"errors"
	"fmt"
	"io"

	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas/internal/nested"
	"github.com/chute/chute/schemas/internal/text"
)

// walker finds the records of json. It reads what is around them a token at a
// time, as that may be of any size.
type walker struct {
	input
	scanner
	open []container // the first is the file, which can hold several documents
}

type container struct {
	closer byte
	state  state
	step   int  // of the path, at which it stands; offPath if none
	next   int  // the step at which its next value stands
	level  bool // the outline knows it
	aside  *nested.Node
}

const offPath = -1

// state is what a container has had last.
type state uint8

const (
	hadBracket state = iota
	hadComma
	hadKey
	hadValue
)

func (w *walker) Rewind() { w.window.At, w.open = 0, []container{{}} }

func (w *walker) Step(o *nested.Outline) error {
	for window, limit := &w.window, w.schema.MaxRecord; ; {
		window.At += blankAt(window.Text[window.At:], len(w.open) == 1)
		view, clipped := window.View(limit)
		w.reset(view, window.LineAt(window.At))
		switch w.token(o); {
		case w.err == nil:
			window.At += w.at
			return nil
		case !errors.Is(w.err, errShort):
			return w.err
		case clipped:
			return w.unfinished(view, w.tooLong())
		}
		switch err := window.Fill(); {
		case err == nil:
		case !errors.Is(err, io.EOF):
			return err
		case len(w.open) > 1 || view != "":
			return w.unfinished(window.Text[window.At:], text.CutOff(window.LineAt(len(window.Text)), "the file ends before its JSON is complete"))
		case w.open[0].state == hadBracket:
			return text.CutOff(1, "the file holds no JSON")
		default:
			return io.EOF
		}
	}
}

func (w *walker) tooLong() error {
	fault := text.TooLong(w.window.LineAt(w.window.At), w.schema.MaxRecord)
	if len(w.open) == 1 {
		fault.Remedy = "if the records are inside it, give the schema a `path` like /payments/*; otherwise raise its `max_record`"
	}
	return fault
}

// unfinished prefers a fault within a value to the news that it has no end.
func (w *walker) unfinished(view string, otherwise error) error {
	w.reset(view, w.window.LineAt(w.window.At))
	if w.skip(); w.err == nil || errors.Is(w.err, errShort) {
		return otherwise
	}
	return w.err
}

// token reads punctuation, a key, a bracket or a whole value. If it fails, it has changed nothing.
func (w *walker) token(o *nested.Outline) {
	in := &w.open[len(w.open)-1]
	switch c := w.peek(); {
	case w.at == len(w.text):
		w.stop(errShort)
	case len(w.open) == 1 && c != '{' && c != '[':
		w.expected("{ or [")
	case len(w.open) == 1:
		w.value(o, in)
	case c == in.closer && (in.state == hadBracket || in.state == hadValue):
		if in.level {
			o.Leave()
		} else if in.state == hadBracket && in.step != offPath {
			o.Vacant()
		}
		w.at, w.open = w.at+1, w.open[:len(w.open)-1]
	case in.state == hadValue && c == ',':
		w.at, in.state = w.at+1, hadComma
	case in.state == hadValue:
		w.expected("a comma or " + string(rune(in.closer)))
	case in.closer == '}' && in.state != hadKey:
		w.member(o, in)
	default:
		w.value(o, in)
	}
}

func (w *walker) member(o *nested.Outline, in *container) {
	key := w.key()
	if w.err != nil {
		return
	}
	switch in.state, in.next, in.aside = hadKey, offPath, nil; {
	case !in.level:
	case key == w.schema.Path[in.step+1].Name:
		in.next = in.step + 1
	default:
		o.Pass(key)
		in.aside = o.Level().Find(key, false, nil)
	}
}

func (w *walker) value(o *nested.Outline, in *container) {
	c, path, step, line := w.peek(), w.schema.Path, in.next, w.Line()
	isItem := in.closer == ']'
	switch {
	case in.aside != nil:
		if value := w.checked(); w.err == nil { // no parser sees it unless a record follows
			w.err = o.Aside(in.aside, value, line)
		}
	case c == '[' && (step == offPath || !isItem), c == '{' && step == offPath:
		w.push(in, container{closer: c + 2, step: step, next: step})
	case step == offPath:
		w.cut()
	case c == 'n' && !isItem:
		if w.cut(); w.err == nil {
			o.Vacant()
		}
	case step > 0 && path[step].Each && !isItem:
		w.stop(w.astray(step, "an array"))
	case step == len(path)-1:
		if written := w.cut(); w.err == nil {
			o.Record(written, line)
		}
	case c == '{':
		w.push(in, container{closer: '}', step: step, level: true})
		o.Enter("", line)
	default:
		w.stop(w.astray(step, "an object"))
	}
	if w.err == nil {
		in.state = hadValue
	}
}

func (w *walker) push(in *container, inner container) {
	if len(w.open) > w.maxDepth {
		w.stop(text.TooDeep(w.Line(), w.maxDepth))
		return
	}
	in.state = hadValue // now, as append may move it
	w.at, w.open = w.at+1, append(w.open, inner)
}

// cut returns the value at hand. An object or array is not checked.
func (w *walker) cut() string {
	if c := w.peek(); c != '{' && c != '[' {
		return w.checked()
	}
	if w.at = containerSize(w.text); w.at == 0 {
		w.stop(errShort)
	}
	return w.text[:w.at]
}

func (w *walker) checked() string {
	value := w.skip()
	if w.at == len(w.text) {
		w.stop(errShort) // a number may go on
	}
	return value
}

func (w *walker) astray(step int, wanted string) error {
	if kindAt[w.peek()] == record.Any {
		w.expected("a value")
	}
	where := "an item of the file"
	if step > 0 {
		where = w.schema.Path[step].Name
	}
	return &record.Error{
		Line: w.Line(), Remedy: "correct the `path`",
		Problem: fmt.Sprintf("the schema's `path` %s needs %s to be %s, but it is %s", w.schema.Def.Path, where, wanted, described[kindAt[w.peek()]]),
	}
}

var described = map[record.Kind]string{
	record.Null: "null", record.String: "text", record.Decimal: "a number", record.Bool: "true or false", record.Group: "an object", record.List: "an array",
}

var structural = [256]bool{'"': true, '{': true, '}': true, '[': true, ']': true}

// containerSize finds the end of the object or array that view begins with, by
// its brackets alone. It is 0 if there is none.
func containerSize(view string) int {
	for at, depth := 0, 0; at < len(view); at++ {
		switch c := view[at]; {
		case !structural[c]:
		case c == '"':
			for at = text.StopsAt('"', '\\').Index(view, at+1); at < len(view) && view[at] != '"'; {
				at = text.StopsAt('"', '\\').Index(view, min(at+2, len(view)))
			}
		case c == '{' || c == '[':
			depth++
		case depth == 1:
			return at + 1
		default:
			depth--
		}
	}
	return 0
}
