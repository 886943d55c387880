package trigger

import (
	"errors"
	"path"
	"path/filepath"
	"strings"

	"github.com/chute/chute/folder"
	"github.com/chute/chute/folder/kinds"
	"github.com/chute/chute/folder/local"
)

// place is a folder, in a form that can be compared with another.
type place struct {
	account string // empty on this machine
	dir     string
}

// placeOf tells users apart, as each often sees a tree of its own. Its top is
// then where the login begins, so ~/in and /in may be one folder.
func placeOf(at folder.URL) place {
	p := place{at.User + "@" + at.Address(), at.Path}
	switch {
	case at.Scheme == "smb":
		p = place{at.Address(), strings.ToLower(at.Path)}
	case !strings.HasPrefix(at.Path+"/", "../"):
		p.dir = path.Join("/", at.Path)
	}
	return p
}

func (s *Settings) resolveFrom(project string) (err error) {
	switch {
	case strings.TrimSpace(s.From) == "":
		return errors.New("is missing; name the folder that files arrive in, such as inbox")
	case s.OnServer():
		if s.url, err = kinds.Parse(s.From); err != nil {
			return err
		}
		s.From, s.from = s.url.String(), placeOf(s.url) // without its password, for messages
		s.key = strings.ToValidUTF8(s.From, "\uFFFD")
	default:
		if s.from.dir, err = folder.LocalDir(project, s.From); err != nil {
			return err
		}
		s.key = filepath.Clean(s.From)
		if inside, ok := below(project, s.from.dir); ok {
			s.key = inside
		}
		s.key = filepath.ToSlash(s.key)
	}
	if strings.Contains(s.From, "*") {
		return errors.New("names a folder, not files; put the pattern in `match`")
	}
	if s.Name != "" {
		s.key += "//" + s.Name // no clean path has two slashes
	}
	return nil
}

func (s *Settings) resolveServer(project string) error {
	if !s.OnServer() {
		return s.Only("local")
	}
	if s.url.Host == "" {
		return nil // resolveFrom says why
	}
	if err := s.Server.Resolve(project, s.url); err != nil {
		return err
	}
	s.url.Password = "" // fmt would print it, as it does not ask an unexported field how
	_, err := s.Open(new(folder.Pools))
	return err
}

func (s *Settings) resolveMoveTo(project string) (err error) {
	switch {
	case s.After == Move && s.MoveTo == "":
		return errors.New("is missing; `after: move` needs a folder to move files to")
	case s.After != Move && s.MoveTo != "":
		return errors.New("is used only with `after: move`; add that, or remove this")
	case s.After != Move:
		return nil
	case s.OnServer():
		return s.resolveMoveOnServer()
	case folder.IsURL(s.MoveTo):
		return errors.New("must be a local or mounted folder, as `from` is")
	}
	s.moveDir, err = folder.LocalDir(project, s.MoveTo)
	s.moveTo = place{dir: s.moveDir}
	return err
}

func (s *Settings) resolveMoveOnServer() (err error) {
	to := s.url
	switch {
	case folder.IsURL(s.MoveTo):
		if to, err = kinds.Parse(s.MoveTo); err != nil {
			return err
		}
		s.MoveTo = to.String() // without its password
		if s.url.Host != "" && (to.Scheme != s.url.Scheme || to.User != s.url.User || to.Address() != s.url.Address()) {
			return errors.New("must be on the same server and account as `from`; give just its path, such as /done or ../done")
		}
	case path.IsAbs(s.MoveTo):
		to = to.At(s.MoveTo)
	case s.MoveTo == "~" || strings.HasPrefix(s.MoveTo, "~/"):
		to = to.At("/" + s.MoveTo)
	default:
		to.Path = path.Join(to.Path, s.MoveTo)
	}
	s.moveDir, s.moveTo = to.Path, placeOf(to)
	share := func(p place) string { return strings.SplitN(p.dir+"//", "/", 3)[1] }
	if to.Scheme == "smb" && share(s.moveTo) != share(s.from) {
		return errors.New("must be on the same share as `from`; a path that begins with / begins with the share")
	}
	return nil
}

// OnServer tells whether `from` is a URL.
func (s Settings) OnServer() bool { return folder.IsURL(s.From) }

// Dir is the absolute path of a local folder, or a server's URL without its password.
func (s Settings) Dir() string {
	if s.OnServer() {
		return s.From
	}
	return s.from.dir
}

// Open returns the trigger's folder, and contacts nobody. Open all the folders
// that share pools before using any, so that the bounds are known.
func (s Settings) Open(pools *folder.Pools) (folder.Folder, error) {
	if s.OnServer() {
		return kinds.Open(s.url, s.Server, pools)
	}
	return local.New(s.from.dir), nil
}
