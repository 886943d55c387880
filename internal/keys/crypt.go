package keys

import (
	"encoding/hex"
	"errors"
	"io"

	"filippo.io/age"
)

// labelType is a line in an age header that names the file's key, so that a
// missing key can be told from damage. Other programs pass over it.
const labelType = "chute-key"

// Encrypt returns a writer of an age file, which is whole after Close.
func (k Key) Encrypt(to io.Writer) (io.WriteCloser, error) { return age.Encrypt(to, labelled(k)) }

type labelled Key

func (l labelled) Wrap(fileKey []byte) ([]*age.Stanza, error) {
	stanzas, err := l.recipient.Wrap(fileKey)
	return append(stanzas, &age.Stanza{Type: labelType, Args: []string{l.ID}}), err
}

// LackError says that a file needs a key that is not in the ring.
type LackError struct{ ID string }

func (e *LackError) Error() string { return "key " + e.ID + " is not in the key file" }

// Decrypt opens an age file, and returns its plain size. Each read checks what it returns.
func (r Ring) Decrypt(from io.ReaderAt, size int64) (io.ReaderAt, int64, error) {
	return age.DecryptReaderAt(from, size, unwrapper(r.unwrap))
}

type unwrapper func([]*age.Stanza) ([]byte, error)

func (u unwrapper) Unwrap(stanzas []*age.Stanza) ([]byte, error) { return u(stanzas) }

func (r Ring) unwrap(stanzas []*age.Stanza) ([]byte, error) {
	id := labelIn(stanzas)
	if key, ok := r.Find(id); ok {
		return key.identity.Unwrap(stanzas)
	}
	// The label may be damaged, or the file made by another program.
	for _, key := range r {
		if fileKey, err := key.identity.Unwrap(stanzas); !errors.Is(err, age.ErrIncorrectIdentity) {
			return fileKey, err
		}
	}
	if id != "" {
		return nil, &LackError{id}
	}
	return nil, age.ErrIncorrectIdentity
}

func labelIn(stanzas []*age.Stanza) string {
	for _, stanza := range stanzas {
		if stanza.Type == labelType && len(stanza.Args) == 1 && IsID(stanza.Args[0]) {
			return stanza.Args[0]
		}
	}
	return ""
}

// IsID reports whether text could be a key's id.
func IsID(text string) bool {
	_, err := hex.DecodeString(text)
	return err == nil && len(text) == idLength
}

// Needed returns the id of the key that an age file names, if it names one.
func Needed(from io.Reader) (id string, err error) {
	_, err = age.Decrypt(from, unwrapper(func(stanzas []*age.Stanza) ([]byte, error) {
		id = labelIn(stanzas)
		return nil, age.ErrIncorrectIdentity
	}))
	if errors.Is(err, age.ErrIncorrectIdentity) {
		return id, nil
	}
	return "", err
}
