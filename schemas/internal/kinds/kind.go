package kinds

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/formula"
	"github.com/chute/chute/schemas"
	"github.com/chute/chute/schemas/internal/base"
)

const unlimited = math.MaxInt64

// Kind is one kind of record. The file itself is one too: the parent of those that name none.
type Kind struct {
	Name  string
	Index int // among the schema's records
	Def   *schemas.Kind
	// Reading is a schema of this kind alone. A computed field that has a
	// place in the file is an ordinary one here.
	Reading base.Schema

	parent      *Kind
	children    []*Kind // in the file's order
	least, most int64   // in one parent
	emitted     bool
	held        bool    // emitted, or within what is
	leads       bool    // emitted, or around what is
	totalled    []*Kind // those beside it, with repeats, whose records its formulas total
	trailer     bool

	sees     []*Kind // by name, in its formulas
	after    []*Kind // must have come before it
	notAfter []*Kind // must not have
}

func (k *Kind) isFile() bool { return k.parent == nil }
func (k *Kind) isOnce() bool { return k.most == 1 && !k.Def.Skip }

// isBody reports whether headers come before the kind, and trailers after it.
func (k *Kind) isBody() bool { return !k.Def.Skip && (k.most > 1 || k.leads) }

// encloses reports whether other is a child of k, however remote.
func (k *Kind) encloses(other *Kind) bool {
	for other = other.parent; other != nil && other != k; {
		other = other.parent
	}
	return other != nil
}

func (k *Kind) is(other *Kind) bool { return k == other || k.encloses(other) }

func isStored(entry definition.Entry[schemas.Field]) bool {
	return entry.Value.Value == "" && !entry.Value.Skip
}

func isComputed(entry definition.Entry[schemas.Field]) bool { return entry.Value.Value != "" }

func (k *Kind) hasStored() bool { return slices.ContainsFunc(k.Def.Fields, isStored) }

// isMadeUp reports whether the kind has fields, and formulas give them all.
func (k *Kind) isMadeUp() bool {
	return !k.hasStored() && slices.ContainsFunc(k.Def.Fields, isComputed)
}

// NeedsPlace reports whether Def.Fields[entry] is of no use unless the file holds it.
func (k *Kind) NeedsPlace(entry int) bool {
	source := k.Def.Fields[entry].Value.Value
	mentions := formula.Mentioned(source)
	return source == "" || readsRun(mentions) || !k.held && (!k.hasStored() || len(mentions.Totalled) > 0)
}

func readsRun(mentions formula.Mentions) bool {
	return slices.Contains(mentions.Names, "run") || slices.Contains(mentions.Names, "vars")
}

// formulas lists the kind's checks and values.
func (k *Kind) formulas() []string {
	sources := slices.Clone(k.Def.Checks)
	for _, entry := range k.Def.Fields {
		if isComputed(entry) {
			sources = append(sources, entry.Value.Value)
		}
	}
	return sources
}

func (k *Kind) at(err error, keys ...any) error {
	return definition.At(definition.At(err, keys...), "records", k.Name)
}

func (k *Kind) mistake(key, format string, args ...any) error {
	return k.at(fmt.Errorf(format, args...), key)
}

func (k *Kind) setOccurs() error {
	if k.least, k.most = 0, unlimited; k.Def.Occurs == "" {
		return nil
	}
	from, to, isRange := strings.Cut(strings.ReplaceAll(k.Def.Occurs, " ", ""), "..")
	var errs [2]error
	switch k.least, errs[0] = strconv.ParseInt(from, 10, 64); {
	case !isRange:
		k.most = k.least
	case to != "" && to != "*":
		k.most, errs[1] = strconv.ParseInt(to, 10, 64)
	}
	if errors.Join(errs[:]...) != nil || k.least < 0 || k.most < max(k.least, 1) {
		k.least, k.most = 0, unlimited
		return k.mistake("occurs", "must be a number from 1, or a range like 0..1, 1..9999 or 1..")
	}
	return nil
}

// checkKeys finds the keys that contradict each other.
func (k *Kind) checkKeys() error {
	var errs []error
	def := k.Def
	if k.Name == "" || slices.Contains(fixedNames.Names(), k.Name) {
		errs = append(errs, k.at(fmt.Errorf("%q can't name a kind, as formulas have another use for it; rename it", k.Name)))
	}
	if strings.ContainsAny(def.StartsWith, "\r\n") {
		errs = append(errs, k.mistake("starts_with", "can't hold a line end"))
	}
	if def.Skip && (def.Emit || def.Checks != nil) {
		errs = append(errs, k.mistake("skip", "a skipped kind is not read, so it takes no `emit` or `checks`"))
	}
	if def.Block != nil && (!def.Skip || def.Parent != "" || def.Occurs != "" || *def.Block < 2 || *def.Block > 10_000) {
		errs = append(errs, k.mistake("block", "must be from 2 to 10000 records, in a kind with `skip: true` and no `parent` or `occurs`"))
	}
	return errors.Join(errs...)
}
