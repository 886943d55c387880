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
	"regexp"
	"strings"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/dynamic/queue"
	"github.com/chute/chute/internal/flow"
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
	Retain       Retention
	Notify       []Notify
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
	Retain       Retention                        `yaml:"retain"`
	Notify       []Notify                         `yaml:"notify"`
	Alerts       Alerts                           `yaml:"alerts"`
	Receipts     *bool                            `yaml:"receipts"`
	Console      Console                          `yaml:"console"`
	Database     string                           `yaml:"database"`
	NATS         queue.Settings                   `yaml:"nats"`
	Flows        definition.Ordered[flowSettings] `yaml:"flows"`
	Destinations definition.Ordered[Destination]  `yaml:"destinations"`
}

type flowSettings struct {
	Trigger []Trigger `yaml:"trigger"`
	Expect  []Expect  `yaml:"expect"`
	flow.Spec
}

// Load reads and checks a whole project, and reports every mistake that it finds.
func Load(dir string) (*Project, error) {
	p, given, document, err := load(dir, nil)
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
	return p, document.Locate(errors.Join(definition.At(p.checkRetention(), "retain"), definition.At(p.resolveNotify(), "notify")))
}

// LoadStores reads only where a project keeps things, so that its history can
// be read while a definition is broken.
func LoadStores(dir string) (*Project, error) {
	p, _, _, err := load(dir, nil)
	return p, err
}

// load does without secrets if gaps is not nil.
func load(dir string, gaps *Gaps) (p *Project, given settings, document *definition.Document, err error) {
	p = &Project{}
	if p.Dir, err = filepath.Abs(dir); err != nil {
		return nil, given, nil, err
	}
	content, err := os.ReadFile(filepath.Join(p.Dir, FileName))
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("there is no %s in %s; name the project with -C DIR, or make one with: chute init", FileName, p.Dir)
	}
	if p.Text = string(content); err == nil && gaps != nil {
		document, err = gaps.read(content, &given)
	} else if err == nil {
		document, err = definition.Read(FileName, content, &given, expandEnvironment)
	}
	if err != nil {
		return nil, given, nil, err
	}
	p.DataDir = p.path(cmp.Or(given.DataDir, ".chute"))
	p.NATS, p.Console, p.Retain, p.Notify = given.NATS, given.Console, given.Retain, given.Notify
	p.Alerts, p.Receipts = given.Alerts, given.Receipts == nil || *given.Receipts
	p.NATS.URL = cmp.Or(os.Getenv("CHUTE_NATS_URL"), p.NATS.URL)
	p.NATS.Listen = cmp.Or(os.Getenv("CHUTE_NATS_LISTEN"), p.NATS.Listen)
	database := cmp.Or(os.Getenv("CHUTE_DATABASE_URL"), given.Database, "sqlite:"+filepath.Join(p.DataDir, "chute.db"))
	p.Database, err = sqldb.ParseAddress(database, p.Dir)
	err = errors.Join(definition.At(err, "database"), definition.At(p.NATS.Resolve(p.Dir), "nats"),
		definition.At(p.resolveArchive(given.Archive), "archive"), definition.At(p.Console.resolve(p.Dir), "console"))
	return p, given, document, document.Locate(err)
}

func (p *Project) path(given string) string {
	if filepath.IsAbs(given) {
		return filepath.Clean(given)
	}
	return filepath.Join(p.Dir, given)
}

var variable = regexp.MustCompile(`\$?\$\{\w+\}`)

// expandEnvironment replaces ${NAME}. $${NAME} stands for that text itself.
func expandEnvironment(text string) (string, error) {
	var err error
	expanded := variable.ReplaceAllStringFunc(text, func(match string) string {
		if strings.HasPrefix(match, "$$") {
			return match[1:]
		}
		name := match[2 : len(match)-1]
		value, ok := os.LookupEnv(name)
		if !ok {
			err = errors.Join(err, fmt.Errorf("the environment variable %s is not set", name))
		}
		return value
	})
	return expanded, err
}
