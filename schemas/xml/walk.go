package xml

import (
	"fmt"
	"io"
	"strings"

	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
	"github.com/chute/chute/schemas/internal/field"
	"github.com/chute/chute/schemas/internal/nested"
	"github.com/chute/chute/schemas/internal/text"
	"github.com/chute/chute/schemas/internal/xmlscan"
)

func (s *schema) Open(r io.Reader, file runctx.File) (schemas.Source, error) {
	charset := s.Charset
	if s.Def.Encoding == "" {
		charset = nil
	}
	scanner, err := xmlscan.Open(r, file.Size, charset, s.limits())
	if err != nil {
		return nil, err
	}
	w := &walker{schema: s, Scanner: scanner}
	if s.Def.Path == "" {
		if err := s.Pin(w, w.choosePath); err != nil {
			return nil, err
		}
	}
	return w.schema.NewSource(w, file, func(f *field.Field) (nested.Route, error) { return routeByName(f, respell), nil })
}

func (s *schema) limits() xmlscan.Limits {
	return xmlscan.Limits{Depth: s.MaxDepth, Token: s.MaxRecord}
}

// walker finds the records of a document.
type walker struct {
	*xmlscan.Scanner
	schema *schema
	levels int // open elements that are on the path

	// The element whose start tag has been read, and which is to be cut out.
	cutting bool
	aside   *nested.Node // nil for a record
}

func (w *walker) Window() *text.Window { return &w.Scanner.Window }

func (w *walker) Rewind() {
	w.Scanner.Rewind()
	w.levels, w.cutting = 0, false
}

func (w *walker) NewParser(b *nested.Builder) nested.Parser {
	p := &parser{Scanner: xmlscan.New(w.schema.limits(), w.Charset), b: b}
	p.space = func() string { return p.Space(p.Prefix) }
	return p
}

// choosePath takes the root's children for the records, if they look like a
// list and no value would be lost. Otherwise the root is the one record.
func (w *walker) choosePath() error {
	var names []string // of the root, and of its first children
	structured, ownValues := false, false
	for len(names) < 3 && (len(names) == 0 || w.Depth() > 0) {
		switch kind, err := w.Next(); {
		case err != nil:
			return err
		case kind == xmlscan.Text:
			ownValues = ownValues || w.Depth() == 1 && !xmlscan.IsBlank(w.Text)
		case kind == xmlscan.End:
		case w.Depth() == 1:
			_, attributes := nilled(w.Scanner)
			names, ownValues = append(names, strings.Clone(w.Name)), attributes && w.schema.Fields == nil
		case w.Depth() == 2:
			names, structured = append(names, strings.Clone(w.Name)), structured || len(w.Attrs) > 0
		default:
			structured = true
		}
	}
	switch {
	case ownValues, len(names) == 3 && names[1] != names[2], len(names) == 2 && !structured && names[1] != defaultRecord:
		names = names[:1]
	case len(names) == 1:
		names = append(names, defaultRecord)
	}
	chosen := *w.schema
	chosen.Path = nil
	for _, name := range names[:min(len(names), 2)] {
		chosen.Path = append(chosen.Path, nested.Step{Name: name, Written: name})
	}
	w.schema = &chosen
	return chosen.PlanReading(chosen.routeOf)
}

func (w *walker) Step(o *nested.Outline) error {
	if !w.cutting {
		switch kind, err := w.Next(); {
		case err != nil:
			return err
		case kind == xmlscan.End && w.Depth() < w.levels:
			w.levels--
			o.Leave()
			return nil
		case kind == xmlscan.Text && w.Depth() == w.levels && w.schema.Def.Path == "" && !xmlscan.IsBlank(w.Text):
			return w.irregular("text")
		case kind != xmlscan.Start || w.Depth() > w.levels+1:
			return nil
		}
		if err := w.meet(o); err != nil || !w.cutting {
			return err
		}
	}
	return w.cut(o)
}

// meet decides what becomes of the root, or of a child of the innermost level.
func (w *walker) meet(o *nested.Outline) error {
	step, space := w.schema.Path[w.levels], func() string { return w.Space(w.Prefix) }
	named := step.Name == w.Name && (step.Space == "" || step.Space == space())
	if w.aside = nil; !named && w.levels > 0 {
		w.aside = o.Level().Find(w.Name, false, space)
	}
	switch onPath := named || step.Name == anyElement && w.aside == nil; {
	case onPath && w.levels == len(w.schema.Path)-1:
		w.cutting = true
	case onPath:
		w.levels++
		o.Enter(w.Raw(), w.Line())
	case w.levels == 0:
		return &record.Error{
			Line: w.Line(), Remedy: "correct the `path`, which begins with the root",
			Problem: fmt.Sprintf("the schema's `path` %s matches nothing, as the root is %s", w.schema.Def.Path, w.shownName(step)),
		}
	case w.schema.Def.Path == "":
		return w.irregular(w.shownName(step))
	default:
		w.cutting = w.aside != nil
		o.Pass(w.Name)
	}
	return nil
}

func (w *walker) shownName(unlike nested.Step) string {
	name := "<" + record.Show(w.Name, false) + ">"
	if w.Name == unlike.Name {
		name += " in the namespace \"" + record.Show(w.Space(w.Prefix), false) + `"`
	}
	return name
}

// irregular is the error for what a path that was not declared would leave out.
func (w *walker) irregular(found string) error {
	root, child := record.Show(w.schema.Path[0].Name, false), record.Show(w.schema.Path[1].Name, false)
	return &record.Error{
		Line: w.Line(), Problem: fmt.Sprintf("the root holds %s beside its <%s> elements", found, child),
		Remedy: fmt.Sprintf("give the schema a `path`: /%s/%s for those alone, or /%[1]s for all of it as one record", root, child),
	}
}

func (w *walker) cut(o *nested.Outline) error {
	element, err := w.Cut()
	if err != nil {
		if fault := record.AsError(err); fault.Limit && w.schema.Def.Path == "" {
			fault.Remedy = "give the schema a `path` that says where the records are; " + fault.Remedy
		}
		return err
	}
	if w.cutting = false; w.aside == nil {
		o.Record(element, w.Line())
		return nil
	}
	// No parser sees it unless a record follows.
	if err := w.Check(element); err != nil {
		return err
	}
	return o.Aside(w.aside, element, w.Line())
}
