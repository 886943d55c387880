package archive

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"
	"time"
)

const (
	// Settles is the age from which a volume gets no more files, with an allowance for other machines' clocks.
	Settles = extendFor + time.Hour
	// AbandonedAfter is how long another daemon's unfinished work is left alone.
	// One that was frozen for longer finds it gone, and begins again.
	AbandonedAfter = 24 * time.Hour
)

// Remove deletes a stored file if it is there, and the folders that this empties.
func (a *Archive) Remove(name string) error {
	if !fs.ValidPath(name) {
		return fmt.Errorf("%q is not a name in the archive", name)
	}
	found, err := a.removeBoth(name)
	if found && err == nil {
		// A rotation may be copying it, and may have put it back by now.
		err = a.removeDrafts(name, "")
		_, again := a.removeBoth(name)
		err = errors.Join(err, again)
	}
	if err != nil {
		return fmt.Errorf("remove from the archive: %w", err)
	}
	today := dayFolder(time.Now()) // a pack may be about to go there
	for dir := path.Dir(name); found && dir != today && dir != "." && path.Base(dir) != version; dir = path.Dir(dir) {
		found = os.Remove(a.path(dir)) == nil
	}
	return nil
}

func (a *Archive) removeBoth(name string) (found bool, _ error) {
	for _, suffix := range []string{"", encryptedSuffix} {
		err := os.Remove(a.path(name + suffix))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return found, err
		}
		found = found || err == nil
	}
	return found, nil
}

// Own makes this the archive of the daemon with the given id, which is the same
// at each of its starts, and removes what that daemon left unsealed. It comes before any writing.
func (a *Archive) Own(id string) error {
	a.owner = id
	return a.removeUnsealed(func(file fs.DirEntry) bool { return strings.HasPrefix(file.Name(), id+".") })
}

// Owner is the id given to Own.
func (a *Archive) Owner() string { return a.owner }

// Sweep removes what others have left unsealed, and not touched for a day.
func (a *Archive) Sweep() error {
	return a.removeUnsealed(func(file fs.DirEntry) bool {
		info, err := file.Info()
		return err == nil && time.Since(info.ModTime()) > AbandonedAfter && !strings.HasPrefix(file.Name(), a.owner+".")
	})
}

func (a *Archive) removeUnsealed(chosen func(fs.DirEntry) bool) error {
	files, err := os.ReadDir(a.path(unsealed))
	for _, file := range files {
		if file.Name()[0] != '.' && chosen(file) {
			err = errors.Join(err, removeIfThere(a.path(path.Join(unsealed, file.Name()))))
		}
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("remove unfinished files from the archive: %w", err)
	}
	return nil
}
