package archive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/chute/chute/folder/local"
	"github.com/chute/chute/internal/keys"
)

// The register has an empty file, TURN-ID, for each key that the archive may need.
// Every daemon encrypts with the key of the highest turn. Turn 0 is for lost keys.

type entry struct {
	turn int
	id   string
}

func (e entry) name() string { return path.Join(register, strconv.Itoa(e.turn)+"-"+e.id) }

type entries []entry // by turn

// entries lists the folder every time, as a shared mount may remember that a name was absent.
func (a *Archive) entries() (all entries, err error) {
	files, err := os.ReadDir(a.path(register))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("read the archive's list of keys: %w", err)
	}
	for _, file := range files {
		number, id, _ := strings.Cut(file.Name(), "-")
		if turn, err := strconv.Atoi(number); err == nil && keys.IsID(id) {
			all = append(all, entry{turn, id})
		}
	}
	slices.SortStableFunc(all, func(x, y entry) int { return cmp.Compare(x.turn, y.turn) })
	return all, nil
}

// current is the entry of the key for new files, or the zero entry.
func (all entries) current() entry {
	if len(all) == 0 || all[len(all)-1].turn == 0 {
		return entry{}
	}
	return all[len(all)-1]
}

func (all entries) isLost(id string) bool { return slices.Contains(all, entry{0, id}) }

func (a *Archive) enter(e entry) error {
	err := makeDurably(a.path(register))
	if err == nil {
		err = errors.Join(os.WriteFile(a.path(e.name()), nil, fileMode), local.SyncDir(a.path(register)))
	}
	if err != nil {
		return fmt.Errorf("write the archive's list of keys: %w", err)
	}
	return nil
}

// Admit makes sure that this process has every key that the archive may need.
// An archive that was plain is encrypted from then on, if there is a key.
func (a *Archive) Admit() error {
	if err := a.CheckKeys(); err != nil {
		return err
	}
	_, err := a.writingKey()
	return err
}

// CheckKeys gives the error that Admit would, and changes nothing.
func (a *Archive) CheckKeys() error {
	ring, all, err := a.keys()
	for _, e := range all {
		if _, ok := ring.Find(e.id); !ok && (e.turn > 0 || ring == nil) {
			return a.lacks(a.dir, e.id)
		}
	}
	return err
}

func (a *Archive) keys() (keys.Ring, entries, error) {
	ring, err := a.keyFile.Ring()
	if err != nil {
		return nil, nil, err
	}
	all, err := a.entries()
	return ring, all, err
}

// writingKey returns the key for new files, which is the zero key if they are plain.
func (a *Archive) writingKey() (keys.Key, error) {
	ring, all, err := a.keys()
	switch {
	case err != nil || ring == nil && all == nil:
		return keys.Key{}, err
	case ring != nil && all.current().turn == 0:
		if err := a.enter(entry{1, ring[len(ring)-1].ID}); err != nil {
			return keys.Key{}, err
		}
		return a.writingKey() // another daemon may have entered its own meanwhile
	}
	id := all[len(all)-1].id
	if key, ok := ring.Find(id); ok {
		return key, nil
	}
	return keys.Key{}, a.lacks(a.dir, id)
}

func (a *Archive) lacks(what, id string) error {
	if a.keyFile.Path == "" {
		return fmt.Errorf("%s is encrypted, and this project names no key; set archive.key_file to a file with key %s, and restart", what, id)
	}
	return fmt.Errorf("%s needs key %s, which is not in %s; add it from your copy or from another daemon's "+
		"(if it is lost for good: chute keys abandon %[2]s)", what, id, a.keyFile.Path)
}

func (a *Archive) explainLack(file, id string) error {
	if all, _ := a.entries(); all.isLost(id) {
		return damage{fmt.Errorf("%s is encrypted with key %s, which was given up for lost", file, id)}
	}
	return a.lacks(file, id)
}

// Abandon gives a key up for lost. What needs it counts as damaged from then on, where it would make work wait.
func (a *Archive) Abandon(ctx context.Context, id string) error {
	ring, all, err := a.keys()
	if err != nil {
		return err
	}
	if _, ok := ring.Find(id); ok {
		return fmt.Errorf("key %s is not lost: it is in %s; to be rid of it, use: chute keys rotate", id, a.keyFile.Path)
	}
	if !keys.IsID(id) {
		return fmt.Errorf("%q is not the id of a key; see: chute keys list", id)
	}
	uses, err := a.Uses(ctx)
	if err == nil && !slices.ContainsFunc(uses, func(use Use) bool { return use.Key == id }) {
		err = fmt.Errorf("the archive does not need key %s; see: chute keys list", id)
	}
	if err := errors.Join(err, a.checkUser()); err != nil {
		return err
	}
	if err := a.enter(entry{0, id}); err != nil {
		return err
	}
	return a.strike(all, func(e entry) bool { return e.id == id })
}

// strike takes the chosen keys off the register, unless they are there as lost.
func (a *Archive) strike(all entries, chosen func(entry) bool) error {
	for _, e := range all {
		if e.turn > 0 && chosen(e) {
			if err := removeIfThere(a.path(e.name())); err != nil {
				return err
			}
		}
	}
	return local.SyncDir(a.path(register))
}
