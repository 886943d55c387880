package trigger

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/definition"
)

// asidePrefix begins the hidden name that an original has while it is checked
// for the last time.
const asidePrefix = ".chute-"

var (
	temporaryEndings = []string{".part", ".partial", ".filepart", ".tmp", ".crdownload"}
	systemNames      = []string{"thumbs.db", "desktop.ini", "lost+found"}
)

// isHidden tells whether any part of a lower-case path belongs to some program
// rather than to a partner.
func isHidden(lower string) bool {
	for part := range strings.SplitSeq(lower, "/") {
		if strings.HasPrefix(part, ".") || strings.HasPrefix(part, "~$") || slices.Contains(systemNames, part) {
			return true
		}
	}
	return false
}

func isPassedOver(lower string) bool {
	return isHidden(lower) || slices.Contains(temporaryEndings, path.Ext(lower))
}

// asideName depends on the name alone, so that it can be found after a crash.
func asideName(file string) string {
	dir, name := path.Split(file)
	sum := sha256.Sum256([]byte(name))
	return dir + asidePrefix + hex.EncodeToString(sum[:12])
}

// markerName is the `marker` setting in lower case. Its zero value is no marker.
type markerName struct {
	prefix, slot, suffix string
}

func parseMarkerName(text string) (markerName, error) {
	template, err := runctx.ParseTemplate(text)
	if err != nil {
		return markerName{}, err
	}
	slots, known := template.Names(), []string{"name", "stem"}
	if len(slots) != 1 {
		return markerName{}, errors.New(`must hold {name} or {stem} once, as in "{name}.done"`)
	}
	if !slices.Contains(known, slots[0]) {
		return markerName{}, definition.Unknown("placeholder", slots[0], known)
	}
	prefix, suffix, _ := strings.Cut(strings.ToLower(text), "{"+slots[0]+"}")
	if prefix+suffix == "" || strings.ContainsAny(text, `/\`) {
		return markerName{}, fmt.Errorf(`%q must name another file in the same folder, as "{name}.done" does`, text)
	}
	return markerName{prefix, slots[0], suffix}, nil
}

func (m markerName) isSet() bool { return m.slot != "" }

// matches tells whether a lower-case name is that of some file's marker.
func (m markerName) matches(lower string) bool {
	rest, ok := strings.CutPrefix(lower, m.prefix)
	return m.isSet() && ok && strings.HasSuffix(rest, m.suffix)
}

// of returns the markerKey of a file's marker.
func (m markerName) of(file string) string {
	dir, name := path.Split(file)
	if m.slot == "stem" {
		name = runctx.File{Name: name}.Stem()
	}
	return dir + m.prefix + strings.ToLower(name) + m.suffix
}

// markerKey is a marker's path with its name in lower case, if it is a marker.
func (m markerName) markerKey(file string) (key string, ok bool) {
	if !m.isSet() {
		return "", false
	}
	dir, name := path.Split(file)
	name = strings.ToLower(name)
	return dir + name, m.matches(name)
}
