package trigger

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// Conflict says why two resolved triggers, of any flows, can't both run, or returns nil.
func Conflict(a, b Settings) error {
	switch {
	case (a.After != Keep || b.After != Keep) && a.touches().overlaps(b.touches()):
		return clash(a, b, "could race for a file or marker that one of them removes or moves; give them folders or `match` patterns that do not overlap")
	case a.feeds(b) && b.feeds(a):
		return clash(a, b, "would move files to each other for ever; change a `move_to`")
	}
	return nil
}

// ConflictInFlow is Conflict for two triggers of one flow, which must also
// differ in their files and their keys.
func ConflictInFlow(a, b Settings) error {
	switch err := Conflict(a, b); {
	case err != nil:
		return err
	case a.takes().overlaps(b.takes()) || a.feeds(b) || b.feeds(a):
		return clash(a, b, "could give their flow one file twice; keep each one's `from` and `match` from reaching the other's files")
	case a.key == b.key:
		return clash(a, b, "would share one memory of taken files; make them one with a list in `match`, or give the newer one a `name`")
	}
	return nil
}

func clash(a, b Settings, problem string) error {
	return fmt.Errorf("the triggers on %q and %q %s", a.From, b.From, problem)
}

func (s Settings) feeds(other Settings) bool { return s.fills().overlaps(other.takes()) }

// region is the paths below a folder that some patterns match.
type region struct {
	place
	globs []glob
}

func (s Settings) takes() region { return region{s.from, s.globs} }

// touches is the trigger's files and their markers.
func (s Settings) touches() region {
	touched := region{s.from, slices.Clone(s.globs)}
	for _, g := range s.globs {
		if !s.marker.isSet() {
			break
		}
		name := g.name()
		if s.marker.slot == "stem" {
			name = stemPattern(name)
		}
		touched.globs = append(touched.globs, g.named(literal(s.marker.prefix)+name+literal(s.marker.suffix)))
	}
	return touched
}

// stemPattern matches at least the stems of the names that pattern matches.
func stemPattern(pattern string) string {
	if ending := path.Ext(pattern); ending != "" && !globMeta.MatchString(ending) {
		return strings.TrimSuffix(strings.TrimSuffix(pattern, ending), `\`)
	}
	return "*"
}

// fills is where the trigger moves files to. Their names may change on the way.
func (s Settings) fills() region {
	filled := region{place: s.moveTo}
	for _, g := range s.globs {
		if s.After == Move {
			filled.globs = append(filled.globs, g.named("*"))
		}
	}
	return filled
}

func (r region) overlaps(other region) bool {
	between, nested := below(r.dir, other.dir)
	if !nested {
		r, other = other, r
		between, nested = below(r.dir, other.dir)
	}
	if !nested || r.account != other.account || between != "." && isHidden(strings.ToLower(between)) {
		return false
	}
	return slices.ContainsFunc(other.globs, func(g glob) bool {
		return slices.ContainsFunc(r.globs, g.under(between).overlaps)
	})
}

// below returns inner's path from outer, with slashes, if it is outer or inside it.
func below(outer, inner string) (string, bool) {
	between, err := filepath.Rel(outer, inner)
	return filepath.ToSlash(between), err == nil && filepath.IsLocal(between)
}
