package ftp

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"strings"
)

var errHidesNames = errors.New("the server does not list names that begin with a dot; ask its owner to show them")

// Rename implements folder.Folder.
func (f *Folder) Rename(ctx context.Context, from, to string) error {
	isHidden := strings.HasPrefix(path.Base(to), ".")
	if isHidden && f.omitsHidden {
		return f.explain("rename", from, errHidesNames)
	}
	var r renaming
	return f.do(ctx, "rename", from, func(v visit, source string) error {
		target, err := v.locate(f.at, to)
		if err == nil {
			err = r.run(v, source, target)
		}
		if err != nil || f.showsHidden || !isHidden {
			return err
		}
		// A file that could never be found again gets its name back.
		if _, err = v.lookUp(target); errors.Is(err, fs.ErrNotExist) {
			f.omitsHidden = true
			return errors.Join(errHidesNames, new(renaming).run(v, target, source))
		}
		f.showsHidden = err == nil
		return nil
	})
}

// Move implements folder.Folder.
func (f *Folder) Move(ctx context.Context, from, otherFolder, to string) error {
	var r renaming
	other := f.at
	other.Path = otherFolder
	return f.do(ctx, "move", from, func(v visit, source string) error {
		target, err := v.locate(other, to)
		if err != nil {
			return err
		}
		if err := v.makeFolder(path.Dir(target), ""); err != nil {
			return err
		}
		return r.run(v, source, target)
	})
}

// renaming is one rename, which may be run again after a lost connection.
type renaming struct{ wasSent bool }

// run looks before it renames, since most servers would overwrite and FTP has no way to forbid it.
func (r *renaming) run(v visit, source, target string) error {
	switch _, err := v.lookUp(target); {
	case err == nil:
		if _, err := v.find(source); r.wasSent && errors.Is(err, fs.ErrNotExist) {
			return nil // only the answer was lost
		} else if err != nil {
			return err
		}
		return fs.ErrExist
	case !errors.Is(err, fs.ErrNotExist):
		return err
	}
	_, err := v.ask("RNFR", source)
	if err == nil {
		r.wasSent = true
		err = v.do("RNTO", target)
	}
	return v.explainRefusal(err, "rename files", source)
}
