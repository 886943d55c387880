// Package project loads a project's folder and checks its definitions. Starting,
// reloading and the check command all use this one loader.
package project

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/dynamic/queue"
	"github.com/chute/chute/folder"
	"github.com/chute/chute/internal/expect"
	"github.com/chute/chute/internal/flow"
	"github.com/chute/chute/internal/notify"
	"github.com/chute/chute/sqldb"
)

// FileName is the file that makes a folder a project.
const FileName = "chute.yaml"

// Project is a loaded project. Its paths are absolute.
type Project struct {
	Dir  string
	Text string // of chute.yaml, as it was loaded
	Stores
	Catalog      *flow.Catalog
	Reach        *flow.Reach
	Flows        []*Flow
	Destinations map[string]*Destination
	Retain       definition.Duration // zero keeps everything
	Notify       []notify.Webhook
	Alerts       Alerts
	Receipts     bool // are published
}

// Stores says where a project keeps things. A running daemon can't change it.
type Stores struct {
	DataDir string
	Storage
	Database sqldb.Address
	NATS     queue.Settings
	Console  Console
}

// settings is chute.yaml.
type settings struct {
	DataDir      string                           `yaml:"data_dir"`
	Archive      ArchiveSettings                  `yaml:"archive"`
	Retain       definition.Duration              `yaml:"retain"`
	Notify       []notify.Webhook                 `yaml:"notify"`
	Alerts       Alerts                           `yaml:"alerts"`
	Receipts     *bool                            `yaml:"receipts"`
	Console      Console                          `yaml:"console"`
	Database     string                           `yaml:"database"`
	NATS         queue.Settings                   `yaml:"nats"`
	Flows        definition.Ordered[flowSettings] `yaml:"flows"`
	Destinations definition.Ordered[Destination]  `yaml:"destinations"`
}

type flowSettings struct {
	Trigger []Trigger     `yaml:"trigger"`
	Expect  []expect.Rule `yaml:"expect"`
	flow.Spec
}

// Load reads and checks a whole project, and reports every mistake that it finds.
func Load(dir string) (*Project, error) {
	p, given, document, err := load(dir, readAll)
	if err != nil {
		return nil, err
	}
	return p.define(given, document)
}

func (p *Project) define(given settings, document *definition.Document) (*Project, error) {
	texts, err := ReadTexts(p.Dir)
	if err != nil {
		return nil, err
	}
	if p.Catalog, err = flow.NewCatalog(texts); err != nil {
		return nil, err
	}
	p.Reach = &flow.Reach{Dir: p.Dir}
	if err := p.addDestinations(given.Destinations); err != nil {
		return nil, document.Locate(definition.At(err, "destinations"))
	}
	if err := p.addFlows(given.Flows); err != nil {
		return p, document.Locate(definition.At(err, "flows"))
	}
	p.Notify = given.Notify
	return p, document.Locate(definition.At(p.resolveNotify(), "notify"))
}

// LoadStores reads only where a project keeps things, so that its history can
// be read while a definition is broken, and without the partners' secrets.
func LoadStores(dir string) (*Project, error) {
	p, _, _, err := load(dir, readForStores)
	return p, err
}

// A reader decodes chute.yaml. They differ in what they make of a variable that is not set.
type reader func(content []byte, given *settings) (*definition.Document, error)

func readAll(content []byte, given *settings) (*definition.Document, error) {
	return definition.Read(FileName, content, given, expandEnvironment)
}

func readForStores(content []byte, given *settings) (*definition.Document, error) {
	document, err := readAll(content, given)
	return document, errors.Join(slices.DeleteFunc(definition.Split(err), func(one error) bool {
		key, _, _ := strings.Cut(definition.Path(one), ".")
		return errors.Is(one, errUnset) && slices.Contains([]string{"flows", "destinations", "notify"}, key)
	})...)
}

func load(dir string, read reader) (p *Project, given settings, document *definition.Document, err error) {
	p = &Project{}
	if p.Dir, err = filepath.Abs(dir); err != nil {
		return nil, given, nil, err
	}
	content, err := os.ReadFile(filepath.Join(p.Dir, FileName))
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("there is no %s in %s; %s", FileName, p.Dir, whereElse(p.Dir))
	}
	if p.Text = string(content); err == nil {
		document, err = read(content, &given)
	}
	if err != nil {
		return nil, given, nil, err
	}
	p.Retain, p.Alerts, p.Receipts = given.Retain, given.Alerts, given.Receipts == nil || *given.Receipts
	overridden := given.override()
	return p, given, document, overridden.locate(p.resolveStores(given), document)
}

// whereElse says what to do about a folder that is no project.
func whereElse(dir string) string {
	if _, err := os.Stat(filepath.Join(dir, "chute.yml")); err == nil {
		return "rename chute.yml to that"
	}
	for below, above := dir, filepath.Dir(dir); above != below; below, above = above, filepath.Dir(above) {
		if _, err := os.Stat(filepath.Join(above, FileName)); err == nil {
			return "for the project that it is in, add: -C " + above
		}
	}
	return "name the project with -C DIR, or make one with: chute init"
}

func (p *Project) resolveStores(given settings) error {
	var dataErr, databaseErr error
	p.NATS, p.Console = given.NATS, given.Console
	p.DataDir, dataErr = p.localPath(cmp.Or(given.DataDir, ".chute"))
	p.Database, databaseErr = sqldb.ParseAddress(cmp.Or(given.Database, "sqlite:"+filepath.Join(p.DataDir, "chute.db")), p.Dir)
	return errors.Join(
		definition.At(dataErr, "data_dir"), definition.At(databaseErr, "database"), definition.At(p.NATS.Resolve(p.Dir), "nats"),
		definition.At(p.resolveArchive(given.Archive), "archive"), definition.At(p.resolveConsole(), "console"),
	)
}

// localPath is where one of chute's own files or folders is. An empty path stays empty.
func (p *Project) localPath(given string) (string, error) {
	switch {
	case given == "":
		return "", nil
	case folder.IsURL(given):
		return "", errors.New("must be a path on this machine, not a URL; mount the share, and name its folder")
	}
	return folder.LocalPath(p.Dir, given)
}
