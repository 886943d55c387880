package unwrap

import (
	"bufio"
	"bytes"
	"crypto/pbkdf2"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
	openpgp "github.com/ProtonMail/go-crypto/openpgp/v2"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/folder"
)

const leastRSABits = 2047 // some programs make a 2048-bit key one bit short

// keyring is a Decrypt with its files read.
type keyring struct {
	ours       openpgp.EntityList // unlocked
	passphrase []byte             // of the files themselves, where there are no keys
	signers    openpgp.EntityList
	traces     []byte // change when any of those does, and give no secret away
}

func loadKeyring(given Decrypt, projectDir string) (*keyring, error) {
	k := &keyring{}
	var errs []error
	switch {
	case given.KeyFile != "":
		errs = append(errs, k.loadOurs(given, projectDir))
	case given.Passphrase != "":
		// Slow and short, so that a stored fingerprint is of little use for guessing.
		trace, err := pbkdf2.Key(sha256.New, given.Passphrase, []byte("chute fingerprint"), 200_000, 3)
		k.passphrase, k.traces, errs = []byte(given.Passphrase), trace, append(errs, err)
	case given.SignedBy == nil:
		return nil, errors.New("needs key_file, the secret key that files are encrypted to; or signed_by alone, for files that are only signed")
	}
	if given.SignedBy != nil && len(given.SignedBy) == 0 {
		errs = append(errs, definition.At(errors.New("is empty; name the partner's public key, or remove it to check no signature"), "signed_by"))
	}
	for i, file := range given.SignedBy {
		errs = append(errs, definition.At(k.loadSigners(file, projectDir), "signed_by", i))
	}
	return k, errors.Join(errs...)
}

func (k *keyring) loadOurs(given Decrypt, projectDir string) (err error) {
	if k.ours, _, err = readKeys(given.KeyFile, projectDir); err != nil {
		return definition.At(err, "key_file")
	}
	usable := 0
	for _, entity := range k.ours {
		for _, key := range entity.DecryptionKeys(0, time.Time{}, nil) {
			if key.PrivateKey == nil || key.PrivateKey.Dummy() {
				continue
			}
			if key.PrivateKey.Encrypted && given.Passphrase == "" {
				return definition.At(fmt.Errorf(`is missing or empty, and the key in %s is locked; add passphrase: "${NAME}"`, given.KeyFile), "passphrase")
			}
			if key.PrivateKey.Decrypt([]byte(given.Passphrase)) != nil {
				return definition.At(fmt.Errorf("does not unlock key %s in %s", key.PublicKey.KeyIdString(), given.KeyFile), "passphrase")
			}
			usable, k.traces = usable+1, append(k.traces, key.PublicKey.Fingerprint...)
		}
	}
	if usable == 0 {
		return definition.At(fmt.Errorf("%s has no secret key that can decrypt; make it with: gpg --armor --export-secret-keys NAME", given.KeyFile), "key_file")
	}
	return nil
}

// loadSigners accepts expired and revoked keys: they stop one partner's files, not the daemon.
func (k *keyring) loadSigners(file, projectDir string) error {
	entities, content, err := readKeys(file, projectDir)
	if err != nil {
		return err
	}
	for _, entity := range entities {
		key := entity.PrimaryKey
		bits, _ := key.BitLength()
		if key.PubKeyAlgo == packet.PubKeyAlgoDSA || key.PubKeyAlgo == packet.PubKeyAlgoRSA && bits < leastRSABits {
			return fmt.Errorf("key %s in %s is DSA or short RSA, too weak to trust; ask for an Ed25519 key, or RSA of 2048 bits or more", key.KeyIdString(), file)
		}
		// An older copy would hide that the key has been revoked or renewed.
		if len(k.signers.EntitiesById(key.KeyId)) > 0 {
			return fmt.Errorf("key %s in %s is given twice; keep only its newest copy", key.KeyIdString(), file)
		}
		k.signers = append(k.signers, entity)
	}
	sum := sha256.Sum256(content)
	k.traces = append(k.traces, sum[:]...)
	return nil
}

// readKeys reads a binary key file, or one of any number of armoured blocks.
func readKeys(file, projectDir string) (keys openpgp.EntityList, content []byte, err error) {
	if strings.Contains(file, "\n") || strings.Contains(file, string(armourStart)) {
		return nil, nil, errors.New("must be the path of a key's file, not the key itself")
	}
	path, err := folder.LocalPath(projectDir, file)
	if err != nil {
		return nil, nil, err
	}
	if content, err = os.ReadFile(path); err != nil {
		return nil, nil, err
	}
	if bytes.Contains(content, armourStart) {
		keys, err = readArmouredKeys(bytes.ReplaceAll(content, byteOrderMark, nil))
	} else {
		keys, err = openpgp.ReadKeyRing(bytes.NewReader(content))
	}
	if err != nil || len(keys) == 0 {
		return nil, nil, fmt.Errorf("%s is not an OpenPGP key, or is damaged; use the whole output of gpg --export or --export-secret-keys, saved as ASCII", file)
	}
	return keys, content, nil
}

func readArmouredKeys(content []byte) (keys openpgp.EntityList, err error) {
	for text := bufio.NewReader(bytes.NewReader(content)); ; {
		block, err := armor.Decode(text)
		if errors.Is(err, io.EOF) {
			return keys, nil
		} else if err != nil {
			return nil, err
		}
		more, err := openpgp.ReadKeyRing(block.Body)
		if err != nil {
			return nil, err
		}
		keys = append(keys, more...)
	}
}
