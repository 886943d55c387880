package trigger

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/definition"
	"github.com/chute/chute/folder"
)

// The values of `after` and `existing`.
const (
	Remove = "remove"
	Keep   = "keep"
	Move   = "move"

	Take   = "take"
	Ignore = "ignore"
)

const (
	defaultSettle = definition.Duration(5 * time.Second)
	serverSettle  = definition.Duration(30 * time.Second)
	defaultEvery  = definition.Duration(30 * time.Second)
)

// Settings is one trigger of chute.yaml. Call Resolve before anything else.
type Settings struct {
	From     string               `yaml:"from"`
	Match    []string             `yaml:"match"`
	Settle   *definition.Duration `yaml:"settle"`
	Marker   string               `yaml:"marker"`
	Every    *definition.Duration `yaml:"every"`
	After    string               `yaml:"after"`
	MoveTo   string               `yaml:"move_to"`
	Existing string               `yaml:"existing"`
	Partner  string               `yaml:"partner"`
	// Name tells apart the triggers that one flow has on one folder.
	Name string `yaml:"name"`
	folder.Server

	url          folder.URL
	from, moveTo place
	moveDir, key string
	globs        []glob
	marker       markerName
	partner      runctx.Template
}

// SetShort lets a folder alone stand for its trigger.
func (s *Settings) SetShort(text string) error {
	s.From = text
	return nil
}

// Resolve fills in the defaults and checks the settings, without touching the folder.
func (s *Settings) Resolve(projectDir string) error {
	project, err := filepath.Abs(projectDir)
	if err != nil {
		return err
	}
	if s.OnServer() {
		s.Settle, s.After = cmp.Or(s.Settle, new(serverSettle)), cmp.Or(s.After, Keep)
	}
	s.Settle, s.Every = cmp.Or(s.Settle, new(defaultSettle)), cmp.Or(s.Every, new(defaultEvery))
	s.After, s.Existing = cmp.Or(s.After, Remove), cmp.Or(s.Existing, Take)
	if s.Match == nil {
		s.Match = []string{"*"}
	}
	errs := []error{
		definition.At(s.resolveFrom(project), "from"),
		s.resolveServer(project),
		definition.At(s.resolveMarker(), "marker"),
		definition.At(s.resolveMatch(), "match"),
		definition.At(definition.OneOf(s.After, Remove, Keep, Move), "after"),
		definition.At(s.resolveMoveTo(project), "move_to"),
		definition.At(definition.OneOf(s.Existing, Take, Ignore), "existing"),
		definition.At(s.resolvePartner(), "partner"),
	}
	if *s.Every <= 0 {
		errs = append(errs, definition.At(errors.New("must be more than 0s"), "every"))
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	if _, holds := below(s.from.dir, project); holds && s.takes().overlaps(region{place{dir: project}, []glob{anything}}) {
		return definition.At(errors.New("would take the project's own files; give the trigger a folder of its own, such as inbox"), "from")
	}
	if s.feeds(*s) {
		return definition.At(errors.New("moved files would be taken again; choose a folder that `from` and `match` do not reach"), "move_to")
	}
	return nil
}

func (s *Settings) resolveMatch() error {
	if len(s.Match) == 0 {
		return errors.New("is empty; remove it to take every file")
	}
	var errs []error
	s.globs = nil
	for i, pattern := range s.Match {
		globs, err := parseGlobs(pattern)
		if slices.ContainsFunc(globs, func(g glob) bool { return s.marker.matches(g.name()) }) {
			err = fmt.Errorf("%q matches only marker files, which are never taken; match the files that they stand for", pattern)
		}
		s.globs, errs = append(s.globs, globs...), append(errs, definition.At(err, i))
	}
	return errors.Join(errs...)
}

func (s *Settings) resolveMarker() (err error) {
	if s.Marker != "" {
		s.marker, err = parseMarkerName(s.Marker)
	}
	return err
}

func (s *Settings) resolvePartner() (err error) {
	if s.partner, err = runctx.ParseTemplate(s.Partner); err != nil {
		return err
	}
	known := []string{"folder", "name", "stem"}
	for _, slot := range s.partner.Names() {
		if !slices.Contains(known, slot) {
			return definition.Unknown("placeholder", slot, known)
		}
	}
	if strings.TrimSpace(s.Partner) == "{folder}" && s.globs != nil && !slices.ContainsFunc(s.globs, glob.isDeep) {
		return errors.New(`{folder} is a subfolder of ` + "`from`, and `match`" + ` looks in none; use a pattern like "*/*.csv"`)
	}
	return nil
}

// Key identifies the trigger within its flow. It depends on `from` and `name`
// alone, without any password, so that no other edit makes the trigger forget what it has taken.
func (s Settings) Key() string { return s.key }

// PartnerOf fills in `partner`, without surrounding spaces. It is empty without that setting.
func (s Settings) PartnerOf(file runctx.File) string {
	partner := s.partner.Fill(func(slot string) string {
		switch slot {
		case "folder":
			return file.Folder
		case "name":
			return file.Name
		default:
			return file.Stem()
		}
	})
	return strings.TrimSpace(strings.ToValidUTF8(partner, "\uFFFD"))
}

// Matches tells whether the trigger takes a file with this path below its folder.
func (s Settings) Matches(path string) bool {
	path = strings.ToLower(path)
	if isPassedOver(path) || s.marker.matches(path[strings.LastIndexByte(path, '/')+1:]) {
		return false
	}
	return slices.ContainsFunc(s.globs, func(g glob) bool { return g.matches(path) })
}

// enters tells whether a subfolder can hold files that match.
func (s Settings) enters(dir string) bool {
	dir = strings.ToLower(dir)
	return dir == "." || !isHidden(dir) && slices.ContainsFunc(s.globs, anything.under(dir).overlaps)
}
