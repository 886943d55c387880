package unwrap

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/chute/chute/definition"
)

const (
	defaultSize    = 16 << 30
	defaultMembers = 10_000
	defaultDepth   = 4
	mostMembers    = 1_000_000
	mostDepth      = 16
)

// Settings is the part of a trigger that says how its files are unwrapped. Call
// Resolve before anything else. Its keys are for one goroutine at a time.
type Settings struct {
	Decrypt *Decrypt `yaml:"decrypt"`
	Unpack  []string `yaml:"unpack"`
	Limits  Limits   `yaml:"unpack_limits"`

	keys *keyring // nil without Decrypt
}

// Decrypt says what OpenPGP files must be. With KeyFile they are encrypted to
// that key; with only Passphrase, by it; with neither, they are only signed.
type Decrypt struct {
	KeyFile    string   `yaml:"key_file"`
	Passphrase string   `yaml:"passphrase"` // Resolve empties it
	SignedBy   []string `yaml:"signed_by"`
}

// Limits bound what one arriving file may turn into.
type Limits struct {
	Size    *definition.Size `yaml:"size"`    // of all its plain files together
	Members *int             `yaml:"members"` // of all its zips together, matching or not
	Depth   *int             `yaml:"depth"`   // of wrappings inside each other
}

// Resolve fills in the defaults, checks the settings, and reads and unlocks the keys.
func (s *Settings) Resolve(projectDir string) (err error) {
	if s.Decrypt != nil {
		s.keys, err = loadKeyring(*s.Decrypt, projectDir)
		s.Decrypt = &Decrypt{KeyFile: s.Decrypt.KeyFile, SignedBy: s.Decrypt.SignedBy}
	}
	return errors.Join(
		definition.At(err, "decrypt"),
		definition.At(s.checkUnpack(), "unpack"),
		definition.At(s.Limits.resolve(), "unpack_limits"),
	)
}

func (s *Settings) checkUnpack() error {
	if s.Unpack != nil && len(s.Unpack) == 0 {
		return errors.New(`is empty; say which members of a zip to take, like "*.csv"`)
	}
	var errs []error
	for i, pattern := range s.Unpack {
		switch {
		case pattern == "" || pattern == "true" || pattern == "false" || strings.HasPrefix(pattern, "/"):
			errs = append(errs, definition.At(fmt.Errorf(`%q must describe members of a zip, like "*.csv" or "*"`, pattern), i))
		case !doublestar.ValidatePattern(pattern):
			errs = append(errs, definition.At(fmt.Errorf(`%q is not a pattern; close each [ and {, or put \ before it`, pattern), i))
		}
	}
	return errors.Join(errs...)
}

func (l *Limits) resolve() error {
	l.Size = cmp.Or(l.Size, new(definition.Size(defaultSize)))
	l.Members, l.Depth = cmp.Or(l.Members, new(defaultMembers)), cmp.Or(l.Depth, new(defaultDepth))
	upTo := func(value, most int) error {
		if value < 1 || value > most {
			return fmt.Errorf("must be from 1 to %d", most)
		}
		return nil
	}
	var noSize error
	if *l.Size < 1 {
		noSize = errors.New("must be more than 0")
	}
	return errors.Join(
		definition.At(noSize, "size"),
		definition.At(upTo(*l.Members, mostMembers), "members"),
		definition.At(upTo(*l.Depth, mostDepth), "depth"),
	)
}

// Fingerprint changes whenever a refused file might be accepted. It is fit to be stored.
func (s Settings) Fingerprint() string {
	hash := sha256.New()
	fmt.Fprintf(hash, "%q %d %d %d", s.Unpack, *s.Limits.Size, *s.Limits.Members, *s.Limits.Depth)
	if s.keys != nil {
		hash.Write(s.keys.traces)
	}
	return hex.EncodeToString(hash.Sum(nil)[:8])
}
