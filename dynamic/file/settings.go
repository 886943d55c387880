package file

import (
	"cmp"
	"errors"

	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/definition"
	"github.com/chute/chute/folder"
	"github.com/chute/chute/folder/kinds"
	"github.com/chute/chute/folder/local"
)

// The values of `if_taken`. The first is the default.
const (
	Rename = "rename"
	Hold   = "hold"
)

// Settings is the keys of a folder destination, but for `to`. Call Resolve before anything else.
type Settings struct {
	Name    string `yaml:"name"`
	IfTaken string `yaml:"if_taken"`
	folder.Server

	dir string     // of a local folder
	url folder.URL // of a server's
}

// Resolve fills in the defaults and checks the settings, without touching the folder.
func (s *Settings) Resolve(projectDir, to string) error {
	s.IfTaken = cmp.Or(s.IfTaken, Rename)
	errs := []error{definition.At(definition.OneOf(s.IfTaken, Rename, Hold), "if_taken")}
	template, err := runctx.ParseTemplate(s.Name)
	if err == nil && s.Name != "" {
		err = CheckName(template.Fill(func(string) string { return "x" }))
	}
	return errors.Join(append(errs, definition.At(err, "name"), s.resolveFolder(projectDir, to))...)
}

func (s *Settings) resolveFolder(projectDir, to string) (err error) {
	if !folder.IsURL(to) {
		if s.dir, err = folder.LocalDir(projectDir, to); err != nil {
			return definition.At(err, "to")
		}
		return s.Only("local")
	}
	if s.url, err = kinds.Parse(to); err != nil {
		return definition.At(err, "to")
	}
	if err := s.Server.Resolve(projectDir, s.url); err != nil {
		return err
	}
	s.url.Password = "" // fmt would print it, as it does not ask an unexported field how
	_, err = s.Open(new(folder.Pools))
	return err
}

// Dir is the absolute path of a local folder, or a server's URL without its password.
func (s Settings) Dir() string {
	if s.dir != "" {
		return s.dir
	}
	return s.url.String()
}

// URL is that of a folder on a server, and has no host for a local one.
func (s Settings) URL() folder.URL { return s.url }

// Open returns the folder, and contacts nobody.
func (s Settings) Open(pools *folder.Pools) (folder.Folder, error) {
	if s.dir != "" {
		return local.New(s.dir), nil
	}
	return kinds.Open(s.url, s.Server, pools)
}
