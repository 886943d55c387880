package ftp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/chute/chute/folder"
)

const (
	longestListing = 256 << 20 // about three million files
	// In a folder with more entries than this, one file is asked for by name.
	// Servers differ in how they take a name, so a small folder is listed whole.
	smallFolder = 64
)

var errNoFolder = fmt.Errorf("%w: check the path in the URL, which begins with /~/ to start from where the login does", noFolder{})

type noFolder struct{}

func (noFolder) Error() string        { return "the server has no such folder" }
func (noFolder) Is(target error) bool { return target == fs.ErrNotExist }

// visit is one call's use of a client. Its paths are whole, as the server spells them.
type visit struct {
	*client
	ctx   context.Context
	large map[string]bool // see Folder
}

// enter comes before each listing, because LIST takes a path for a pattern and
// may answer a missing one as it does an empty folder.
func (v visit) enter(dir string) error {
	err := v.do("CWD", dir)
	if !isUnavailable(err) {
		return err
	}
	// Only the folder above can tell a missing folder from a closed one.
	if r, _ := refusal(err); r.code == 550 && !r.mentions("denied") && path.Dir(dir) != dir {
		it, lookErr := v.lookUp(dir)
		if lookErr == nil && it.kind != directory || errors.Is(lookErr, fs.ErrNotExist) || errors.Is(lookErr, fs.ErrPermission) {
			return errNoFolder
		} else if lookErr != nil {
			return lookErr
		}
	}
	return denied("open the folder", err)
}

func denied(action string, err error) error {
	return fmt.Errorf("%w: ask the server's owner to let this user %s (%w)", fs.ErrPermission, action, err)
}

// list returns all that is in dir, special files too.
func (v visit) list(dir string) ([]item, error) {
	if err := v.enter(dir); err != nil {
		return nil, err
	}
	items, err := v.listHere()
	if isUnavailable(err) {
		return nil, denied("list the folder", err)
	} else if err != nil {
		return nil, err
	}
	items = slices.DeleteFunc(items, func(it item) bool { return it.name == "." || it.name == ".." })
	for _, it := range items {
		if it.kind != special && strings.Contains(it.name, "/") {
			return nil, fmt.Errorf("the server's listing has a path where a name should be: %.200q", it.name)
		}
	}
	if delete(v.large, dir); len(items) > smallFolder {
		v.large[dir] = true
	}
	return items, nil
}

func (v visit) listHere() ([]item, error) {
	if v.hasMLSD {
		return v.fetch("MLSD", "")
	}
	// Hidden names need -a, which some servers refuse, and others take for a name.
	items, err := v.fetch("LIST", "-a")
	r, _ := refusal(err)
	isRefused := (r.code/100 == 5 || isUnavailable(err)) && !folder.IsOutage(err)
	if v.obeysDashA = v.obeysDashA || len(items) > 0; v.obeysDashA || err != nil && !isRefused {
		return items, err
	}
	return v.fetch("LIST", "")
}

func (v visit) fetch(verb, argument string) ([]item, error) {
	t, err := v.begin(v.ctx, verb, argument)
	if r, _ := refusal(err); isUnavailable(err) && r.mentions("no files found") {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var text strings.Builder
	if _, err := io.Copy(&text, io.LimitReader(t, longestListing)); err != nil {
		return nil, err
	}
	switch {
	case text.Len() == longestListing:
		defer t.abandon()
		return nil, v.lost(fmt.Errorf("the server's listing is longer than %d MiB; have old files moved out of the folder", longestListing>>20))
	case t.final.mentions("failed to open"): // vsftpd says so with a 226
		return nil, denied("list the folder", t.final)
	case t.final.mentions("truncated"): // and so does Pure-FTPd
		return nil, fmt.Errorf("the server lists only part of the folder; have its limit raised, or old files moved out (%w)", t.final)
	case verb == "MLSD":
		return parseListing(text.String(), parseFacts)
	}
	return parseListing(text.String(), listParser(time.Now()))
}

// lookUp returns what a listing of its folder shows for a file, or fs.ErrNotExist.
func (v visit) lookUp(whole string) (item, error) {
	dir, name := path.Dir(whole), path.Base(whole)
	if v.large[dir] {
		if it, err := v.askFor(whole); !errors.Is(err, errUnsure) {
			return it, err
		}
	}
	items, err := v.list(dir)
	if err != nil {
		return item{}, err
	}
	found, err := item{}, fs.ErrNotExist
	for _, it := range items {
		// A link may only seem to have the name, as its line is cut at an arrow.
		if it.name == name && (err != nil || it.kind != special) {
			found, err = it, nil
		}
	}
	return found, err
}

var errUnsure = errors.New("only a whole listing can tell")

// askFor spares a whole listing if the server's answer leaves no doubt.
func (v visit) askFor(name string) (item, error) {
	if v.hasMLSD {
		r, err := v.ask("MLST", name)
		if r.code == 550 {
			return item{}, fs.ErrNotExist
		}
		if lines := strings.Split(r.text, "\n"); err == nil && len(lines) == 3 {
			if it, ok := parseFacts(strings.TrimLeft(lines[1], " ")); ok && it.kind == file {
				return it, nil
			}
		}
		return item{}, errUnsure
	}
	if err := v.enter(path.Dir(name)); err != nil {
		return item{}, err
	}
	pattern := "./" + path.Base(name)
	if v.obeysDashA && strings.HasPrefix(pattern, "./.") {
		pattern = "-a " + pattern
	}
	items, err := v.fetch("LIST", pattern)
	if len(items) == 1 && items[0].kind == file && strings.TrimPrefix(items[0].name, "./") == path.Base(name) {
		return items[0], nil
	}
	if len(items) == 0 && (err == nil || isUnavailable(err)) {
		// The name may have been taken for a pattern, or be hidden. SIZE takes it as it is.
		r, err := v.ask("SIZE", name)
		if r.code == 550 && isUnavailable(err) {
			return item{}, fs.ErrNotExist
		}
	}
	return item{}, errUnsure
}

func (it item) entry(name string) folder.Entry {
	// A name that is remembered must not keep its whole listing in memory.
	return folder.Entry{Path: strings.Clone(name), IsDir: it.kind == directory, Size: it.size, Modified: it.modified, Tick: it.tick}
}

// is tells whether the item can be the same version of a file as entry.
func (it item) is(entry folder.Entry) bool {
	tick := max(it.tick, entry.Tick)
	return it.size == entry.Size && it.modified.Truncate(tick).Equal(entry.Modified.Truncate(tick))
}
