package archive

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/chute/chute/internal/keys"
)

// Rotation is what Rotate did.
type Rotation struct {
	Key      string   `json:"key"`
	Files    int64    `json:"files"`
	Bytes    int64    `json:"bytes"`
	Retired  []string `json:"retired"`  // the keys of the key file that nothing needs now
	Problems []string `json:"problems"` // with files that were left as they were
}

// Rotate makes the key file's last key the one for new files, and encrypts with it
// all that has another or none. It can run beside daemons, and again after a crash.
func (a *Archive) Rotate(ctx context.Context) (done Rotation, err error) {
	ring, all, err := a.turnToNewest()
	if err != nil {
		return done, err
	}
	done = Rotation{Key: all.current().id, Retired: []string{}, Problems: []string{}}
	needed := map[string]bool{done.Key: true}
	err = a.eachStored(ctx, func(file File, key string) error {
		_, held := ring.Find(key)
		if key == done.Key || !held && all.isLost(key) {
			return nil
		}
		err := a.reencrypt(file.Name)
		if err == nil {
			done.Files, done.Bytes = done.Files+1, done.Bytes+file.Size
		} else if errors.Is(err, ErrDamaged) || !held && keys.IsID(key) {
			needed[key], done.Problems, err = true, append(done.Problems, err.Error()), nil
		}
		return err
	})
	if err != nil || needed[Unknown] {
		return done, err
	}
	for _, key := range ring {
		if !needed[key.ID] {
			done.Retired = append(done.Retired, key.ID)
		}
	}
	return done, a.strike(all, func(e entry) bool { return !needed[e.id] })
}

func (a *Archive) turnToNewest() (keys.Ring, entries, error) {
	// A key file that is out of date must not turn the archive back.
	if err := errors.Join(a.checkUser(), a.CheckKeys()); err != nil {
		return nil, nil, err
	}
	ring, all, err := a.keys()
	if err != nil {
		return nil, nil, err
	} else if ring == nil {
		return nil, nil, errors.New("the project has no key; set archive.key_file, and make one with: chute keys new")
	}
	if newest := ring[len(ring)-1].ID; newest != all.current().id {
		all = append(all, entry{all.current().turn + 1, newest})
		err = a.enter(all.current())
	}
	return ring, all, err
}

// reencrypt puts a stored file under the current key, unless it is gone.
func (a *Archive) reencrypt(name string) error {
	for {
		switch err := a.copyOver(name); {
		case errors.Is(err, ErrDamaged) && errors.Is(err, fs.ErrNotExist):
			return nil
		case !errors.Is(err, ErrOvertaken):
			return err
		}
	}
}

func (a *Archive) copyOver(name string) error {
	draft, err := a.Draft(name)
	if err != nil {
		return err
	}
	defer draft.Discard()
	// From here on nobody changes the file without removing the draft.
	if err := draft.overtakeOthers(); err != nil {
		return err
	}
	if err := a.copyInto(draft); err != nil {
		return err
	}
	if err := draft.publish(); err != nil {
		return err
	}
	return removeIfThere(a.path(name))
}

func (a *Archive) copyInto(draft *Draft) error {
	content, err := a.Read(draft.name)
	if err != nil {
		return err
	}
	defer content.Close()
	if err := draft.Fits(content.Size()); err != nil {
		return err
	}
	chunk := chunks.Get().(*[chunkSize]byte)
	defer chunks.Put(chunk)
	if _, err := io.CopyBuffer(draft, content, chunk[:]); err != nil {
		return err
	}
	return draft.finish()
}

// checkUser keeps root from leaving files that the daemon could not read.
func (a *Archive) checkUser() error {
	if info, err := os.Stat(a.path(unsealed)); err == nil && os.Geteuid() == 0 && ownerOf(info) != 0 {
		return fmt.Errorf("%s belongs to user %d, who could not read what root writes there; run this as that user, with: sudo -u '#%[2]d'", a.dir, ownerOf(info))
	}
	return nil
}
