// Package xml reads and writes the format xml.
package xml

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/schemas"
	"github.com/chute/chute/schemas/internal/field"
	"github.com/chute/chute/schemas/internal/nested"
	"github.com/chute/chute/schemas/internal/xmlscan"
)

const (
	defaultRoot, defaultRecord = "records", "record"

	anyElement = "*"
	ownText    = "#text"
	allText    = "#content"
)

type schema struct {
	nested.Schema
	spaces       map[string]string // by prefix
	declarations string            // the attributes that say so
}

// Compile checks a definition of the format xml.
func Compile(name string, def *schemas.Definition) (schemas.Schema, error) {
	s := &schema{spaces: map[string]string{"xml": xmlscan.XMLNamespace}}
	var errs [4]error
	s.Schema, errs[0] = nested.Compile(name, def, "path allow_empty line_end namespace namespaces")
	errs[1] = s.declareNamespaces()
	errs[2] = definition.At(s.setPath(cmp.Or(def.Path, defaultRoot+"/"+defaultRecord)), "path")
	errs[3] = s.PlanReading(s.routeOf)
	return s, errors.Join(errs[:]...)
}

func (s *schema) declareNamespaces() error {
	declare := func(attribute, uri string) error {
		escaped, flaw := appendEscaped(nil, uri, &attributeEscapes)
		if s.declarations += " " + attribute + `="` + string(escaped) + `"`; flaw != nil || uri == "" {
			return errors.New("must be a URI")
		}
		return nil
	}
	var errs []error
	if s.Def.Namespace != "" {
		errs = append(errs, definition.At(declare("xmlns", s.Def.Namespace), "namespace"))
	}
	for _, entry := range s.Def.Namespaces {
		err := declare("xmlns:"+entry.Name, entry.Value)
		if s.spaces[entry.Name] = entry.Value; !xmlscan.IsName(entry.Name) || entry.Name == "xml" || entry.Name == "xmlns" {
			err = errors.New("is not a prefix that can be declared; the default namespace has the key `namespace`")
		}
		errs = append(errs, definition.At(err, "namespaces", entry.Name))
	}
	return errors.Join(errs...)
}

func (s *schema) setPath(path string) (err error) {
	for written := range strings.SplitSeq(strings.TrimPrefix(path, "/"), "/") {
		step, ok := s.stepOf(written)
		if s.Path = append(s.Path, step); written != anyElement && (!ok || step.Attribute) {
			err = errors.New("must be the names of the elements from the root to a record, like /Settlement/Payment")
		}
	}
	return err
}

// stepOf reads a name like Amt, @Ccy or xsi:type.
func (s *schema) stepOf(written string) (step nested.Step, ok bool) {
	step.Written, step.Attribute = strings.CutPrefix(written, "@")
	prefix, name, prefixed := strings.Cut(step.Written, ":")
	if step.Name = step.Written; prefixed {
		step.Name, step.Space = name, s.spaces[prefix]
	}
	return step, xmlscan.IsName(prefix) && xmlscan.IsName(step.Name) && (!step.Attribute || prefix != "xmlns")
}

func (s *schema) routeOf(f *field.Field) (route nested.Route, err error) {
	if f.Def.Path == "" {
		return routeByName(f, escapeName), nil
	}
	path, fromRoot := strings.CutPrefix(f.Def.Path, "/")
	steps := strings.Split(path, "/")
	for route.FromRoot = fromRoot; !fromRoot && len(steps) > 0 && steps[0] == ".."; steps = steps[1:] {
		route.Up++
	}
	if (fromRoot || route.Up > 0) && s.Def.Path == "" {
		return route, errors.New("leaves the record, so the schema needs a `path` that says where the records are")
	}
	for i, written := range steps {
		step, ok := s.stepOf(written)
		switch isValue := i == len(steps)-1 && !nested.IsNested(f); {
		case isValue && (written == ownText || written == allText):
			route.Whole = written == allText
		case ok && (isValue || !step.Attribute), written == anyElement && fromRoot && i < len(s.Path) && s.Path[i].Name == anyElement:
			route.Steps = append(route.Steps, step)
		default:
			return route, fmt.Errorf("%q is not a name that XML allows here; write a path like Payer/Name, Amt/@Ccy, ../Id or \"#text\", and for a group or list end it in an element", written)
		}
	}
	return route, nil
}

// routeByName is the way to a field without a path, whose name spell makes fit for XML.
func routeByName(f *field.Field, spell func(string) string) nested.Route {
	name, isAttribute := f.Name, false
	if !nested.IsNested(f) {
		if name, isAttribute = strings.CutPrefix(name, "@"); f.Name == ownText {
			return nested.Route{}
		}
	}
	name = spell(name)
	if isAttribute && name == "xmlns" { // which would put the element in a namespace
		name = "_x0078_mlns"
	}
	return nested.Route{Steps: []nested.Step{{Name: name, Written: name, Attribute: isAttribute}}}
}

// checkWritable is nil if every name at a node and below it can be written.
func checkWritable(n *nested.Node) error {
	prefix, _, prefixed := strings.Cut(n.Written, ":")
	switch {
	case n.Name == anyElement:
		return errors.New("a `path` with * can only be read; name every element")
	case prefixed && n.Space == "":
		return fmt.Errorf("the prefix of %s stands for no namespace; declare it, like `namespaces: {%s: URI}`", n.Written, prefix)
	case n.Members != nil:
		return checkWritable(&n.Members.Node)
	}
	for _, child := range slices.Concat(n.Attributes, n.Children) {
		if err := checkWritable(child); err != nil {
			return err
		}
	}
	return nil
}
