package suite

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/oklog/ulid/v2"

	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/internal/daemon"
	"github.com/chute/chute/internal/project"
	"github.com/chute/chute/lookup"
	"github.com/chute/chute/record"
	"github.com/chute/chute/trigger/unwrap"
)

// arrival is an input file as a trigger takes it.
type arrival struct {
	runctx.File
	flow    *project.Flow
	trigger project.Trigger
	partner string
	routes  lookup.Finder
}

func (t *test) run() error {
	inputs, err := readFiles(filepath.Join(t.dir, inputFolder))
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(inputs)) {
		if err := t.take(name, inputs[name]); err != nil {
			return fmt.Errorf("%s: %w", record.Safe(path.Join(inputFolder, name)), err)
		}
	}
	switch {
	case len(inputs) == 0:
		return fmt.Errorf("it has no input; put a file in %s/", t.path(inputFolder))
	case t.states[notTaken] == len(inputs):
		return fmt.Errorf("no trigger takes any file in %s/; name them as a trigger's `match` wants, with its subfolders", t.path(inputFolder))
	}
	return nil
}

// arrive finds the flow and trigger of an input file. Among several flows, its first folder can name one.
func (t *test) arrive(name string) (found *arrival, err error) {
	flows := t.project.Flows
	if first, rest, ok := strings.Cut(name, "/"); ok && len(flows) > 1 {
		if f, err := t.project.Flow(first); err == nil {
			flows, name = []*project.Flow{f}, rest
		}
	}
	file := runctx.File{Name: path.Base(name), Folder: strings.TrimSuffix(path.Dir(name), "."), Modified: t.Now}
	for _, f := range flows {
		// Inputs are plain, as there are no keys to decrypt with.
		endings := []string{""}
		if slices.Contains(t.gaps.Secrets, "flows."+f.Name+".trigger.decrypt") {
			endings = append(endings, ".pgp", ".gpg", ".asc")
		}
		for _, trigger := range f.Triggers {
			at := slices.IndexFunc(endings, func(ending string) bool { return trigger.Matches(name + ending) })
			if at < 0 {
				continue
			}
			a := &arrival{File: file, flow: f, trigger: trigger, partner: t.Partner}
			if a.partner == "" {
				a.partner = trigger.PartnerOf(runctx.File{Name: file.Name + endings[at], Folder: file.Folder})
			}
			switch {
			case a.partner == "" && trigger.Partner != "":
			case found == nil:
				found = a
			case found.flow != f:
				return nil, fmt.Errorf("flows %s and %s could both take it; move it to a folder named for one, like %s/%[2]s/", found.flow.Name, f.Name, inputFolder)
			case found.partner != a.partner:
				return nil, fmt.Errorf("several triggers could take it; say whose it is with `partner` in %s", t.path(SettingsFile))
			}
		}
	}
	return found, nil
}

func (t *test) take(name string, content []byte) error {
	a, err := t.arrive(name)
	if err != nil {
		return err
	} else if a == nil {
		return t.keep(name, &outcome{State: notTaken})
	}
	if a.routes, err = t.routes(a.flow); err != nil {
		return err
	}
	plain := []unwrap.Plain{{Name: a.Name, Content: io.NewSectionReader(bytes.NewReader(content), 0, int64(len(content)))}}
	if a.trigger.IsWrapped(a.Name, content[:min(len(content), unwrap.HeadSize)]) {
		plain, err = a.trigger.Unwrap(t.ctx, a.Name, plain[0].Content, new(scratch))
	}
	if refusal, ok := errors.AsType[*record.Error](err); ok {
		return t.keep(name, failed(a.flow.Name, refusal.Error()))
	} else if err != nil {
		return err
	}
	outcomes, folders := make([]*outcome, len(plain)), make([]string, len(plain))
	for i, one := range plain {
		if folders[i] = name; one.Member != "" {
			folders[i] = path.Join(name, fmt.Sprintf("%d-%s", i+1, escape(one.Name, "._-")))
		}
		a.Name, a.Size = one.Name, one.Content.Size()
		if outcomes[i], err = t.prepare(a, runID(folders[i]), one.Content); err != nil {
			return err
		}
	}
	bad := slices.IndexFunc(outcomes, (*outcome).failed)
	for i, o := range outcomes {
		if bad >= 0 && !o.failed() {
			o = failed(o.Flow, daemon.SpoiledBy(plain[bad].Member))
		}
		err = errors.Join(err, t.keep(folders[i], o))
	}
	return err
}

// runID depends on no other input, so that adding one changes nothing else.
func runID(name string) string {
	sum := sha256.Sum256([]byte(name))
	var id ulid.ULID
	copy(id[6:], sum[:]) // after its time, which stays zero
	return id.String()
}

// scratch implements unwrap.Scratch in memory.
type scratch struct{ bytes.Buffer }

func (s *scratch) Size() int64 { return int64(s.Len()) }

func (s *scratch) ReadAt(into []byte, offset int64) (int, error) {
	return bytes.NewReader(s.Bytes()).ReadAt(into, offset)
}
