package archive

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"

	"github.com/chute/chute/internal/keys"
)

// What a Use has in place of a key's id.
const (
	Plain   = "plain"
	Unknown = "unknown" // the file does not name its key, or is damaged
)

// Use is how much of the archive needs one key.
type Use struct {
	Key       string `json:"key"`
	Current   bool   `json:"current"` // new files are encrypted with it
	Needed    bool   `json:"needed"`  // no daemon starts without it
	Lost      bool   `json:"lost"`
	InKeyFile bool   `json:"in_key_file"`
	Files     int64  `json:"files"`
	Bytes     int64  `json:"bytes"`
}

// Uses reads the head of every stored file, and tells of each key that those, the register or the key file name.
func (a *Archive) Uses(ctx context.Context) (uses []Use, _ error) {
	ring, all, err := a.keys()
	if err != nil {
		return nil, err
	}
	of := func(id string) *Use {
		if i := slices.IndexFunc(uses, func(use Use) bool { return use.Key == id }); i >= 0 {
			return &uses[i]
		}
		uses = append(uses, Use{Key: id, Current: id == all.current().id, Lost: all.isLost(id)})
		return &uses[len(uses)-1]
	}
	for _, key := range ring {
		of(key.ID).InKeyFile = true
	}
	for _, e := range all {
		of(e.id).Needed = e.turn > 0
	}
	err = a.eachStored(ctx, func(file File, key string) error {
		use := of(key)
		use.Files, use.Bytes = use.Files+1, use.Bytes+file.Size
		return nil
	})
	return uses, err
}

func (a *Archive) eachStored(ctx context.Context, do func(file File, key string) error) error {
	for _, folder := range []string{Kept, Reports, version} {
		for file, err := range a.List(folder) {
			var key string
			if err = errors.Join(err, ctx.Err()); err == nil {
				key, err = a.keyOf(file.Name)
			}
			if err == nil {
				err = do(file, key)
			}
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	return nil
}

// keyOf says Plain as long as a plain copy is there.
func (a *Archive) keyOf(name string) (string, error) {
	if _, err := os.Stat(a.path(name)); !errors.Is(err, fs.ErrNotExist) {
		return Plain, err
	}
	file, err := os.Open(a.path(name + encryptedSuffix))
	if err != nil {
		return "", err
	}
	defer file.Close()
	id, err := keys.Needed(file)
	if id != "" || fromDisk(err) {
		return id, err
	}
	return Unknown, nil
}
