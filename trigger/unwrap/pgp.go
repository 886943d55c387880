package unwrap

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/ProtonMail/go-crypto/openpgp/armor"
	pgperrors "github.com/ProtonMail/go-crypto/openpgp/errors"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
	openpgp "github.com/ProtonMail/go-crypto/openpgp/v2"
	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/zlib"
)

const (
	encryptLast = "ask the sender to zip or compress first, and to sign and encrypt last, in one step"
	packetSlack = 1 << 20 // for what a message holds beside its file
)

var (
	pgpExtensions = []string{".pgp", ".gpg", ".asc"}
	byteOrderMark = []byte("\uFEFF")
	armourStart   = []byte("-----BEGIN PGP ")
	armourEnd     = []byte("-----END PGP MESSAGE-----")

	errPassphrase = errors.New("no passphrase fits")
)

// armourKind is what follows "-----BEGIN PGP ", or nil.
func armourKind(head []byte) []byte {
	if kind, ok := bytes.CutPrefix(bytes.TrimSpace(bytes.TrimPrefix(head, byteOrderMark)), armourStart); ok {
		return kind
	}
	return nil
}

// startsWithPacket is true of much else too, such as EBCDIC.
func startsWithPacket(head []byte) bool {
	return len(head) > 0 && head[0]&0x80 != 0 && !bytes.HasPrefix(head, byteOrderMark)
}

func looksLikePGP(name string, head []byte) bool {
	return armourKind(head) != nil || startsWithPacket(head) && hasExtension(name, []string{".pgp", ".gpg"})
}

// decrypt takes off OpenPGP, and returns only a file that is all that `decrypt` asks.
func (j *job) decrypt(file Plain) (Plain, error) {
	packets, isAlone, err := j.packetsOf(file.Content)
	if err != nil {
		return file, err
	}
	config := &packet.Config{MaxDecompressedMessageSize: new(int64(*j.Limits.Size) + int64(*j.Limits.Size)/100 + packetSlack)}
	attempt := &unlocking{EntityList: j.keys.ours, passphrase: j.keys.passphrase}
	message, err := openpgp.ReadMessage(packets, attempt, attempt.prompt, config)
	if err != nil {
		return file, attempt.explain(err)
	}
	if !message.IsEncrypted && j.keys.decrypts() {
		return file, refuse("it is an OpenPGP file, but not encrypted", "ask the sender to encrypt it; for files that are only signed, give `decrypt` just signed_by")
	}
	signatures, body, err := j.keys.expectSignatures(message)
	if err != nil {
		return file, err
	}
	if file.Content, err = j.keep(body, 1); err != nil {
		return file, attempt.damage(err)
	}
	if !isAlone() {
		return file, refuse("it has other data after its OpenPGP message, such as a second message", "have each message sent as a file of its own")
	}
	file.Name = trimExtension(file.Name, pgpExtensions)
	file.Signer, err = j.keys.verify(message, signatures)
	return file, err
}

func (k *keyring) decrypts() bool { return k.ours != nil || k.passphrase != nil }

// packetsOf returns a message's packets. Once they are read, isAlone reports
// whether nothing follows that the library would pass over in silence.
func (j *job) packetsOf(content *io.SectionReader) (packets io.Reader, isAlone func() bool, err error) {
	head, raw := headOf(content), bufio.NewReaderSize(fromStart(content), bufferSize)
	binary := raw
	switch kind := armourKind(head); {
	case bytes.HasPrefix(kind, []byte("MESSAGE-")):
		if bytes.HasPrefix(head, byteOrderMark) {
			_, _ = raw.Discard(len(byteOrderMark))
		}
		block, err := armor.Decode(raw) // it reads from raw itself, and no further than it must
		if err != nil {
			return nil, nil, refuse("its OpenPGP armour is damaged or cut short", sendAgain)
		}
		binary = bufio.NewReaderSize(block.Body, bufferSize)
	case kind != nil:
		return nil, nil, refuse("it is clear-signed text, a key or a detached signature, not an OpenPGP message", "ask the sender to use gpg --sign --encrypt")
	case IsGzip(head) || bytes.HasPrefix(head, zipMagic):
		return nil, nil, refuse("it is a zip or gzip file, and the trigger's `decrypt` takes only OpenPGP files", encryptLast)
	case !startsWithPacket(head):
		return nil, nil, refuse("it is not an OpenPGP file, and the trigger's `decrypt` takes no other", "ask the sender to protect it, or give plain files a trigger of their own")
	}
	isAlone = func() bool {
		if !onlyPadding(binary) {
			return false
		}
		if next, _ := raw.Peek(len(armourEnd)); bytes.Equal(next, armourEnd) {
			_, _ = raw.Discard(len(armourEnd))
		}
		return onlyPadding(raw)
	}
	packets, err = inflateUnsized(binary)
	return packets, isAlone, orRefuse(err, "its OpenPGP data is damaged or cut short", sendAgain)
}

// inflateUnsized opens the compressed packet without a length that gpg puts
// around a file that is only signed. The library would drop what follows it.
func inflateUnsized(packets *bufio.Reader) (io.Reader, error) {
	const asDeflate, asZlib = "\xa3\x01", "\xa3\x02"
	switch head, _ := packets.Peek(2); string(head) {
	case asDeflate:
		_, err := packets.Discard(2)
		return flate.NewReader(packets), err
	case asZlib:
		_, _ = packets.Discard(2)
		return zlib.NewReader(packets)
	}
	return packets, nil
}

// unlocking gives the library keys and a passphrase, and learns from its
// questions what a file that can't be opened would have needed.
type unlocking struct {
	openpgp.EntityList
	passphrase []byte
	recipients []uint64
	prompted   bool
}

// EntitiesById implements openpgp.KeyRing.
func (u *unlocking) EntitiesById(id uint64) []*openpgp.Entity { //nolint:revive // the library's spelling
	u.recipients = append(u.recipients, id)
	return u.EntityList.EntitiesById(id)
}

// prompt answers once, as the library would ask for ever.
func (u *unlocking) prompt(_ []openpgp.Key, symmetric bool) ([]byte, error) {
	if !symmetric {
		return nil, pgperrors.ErrKeyIncorrect
	}
	if u.prompted || u.passphrase == nil {
		return nil, errPassphrase
	}
	u.prompted = true
	return u.passphrase, nil
}

func (u *unlocking) explain(err error) error {
	unsupported, isUnsupported := errors.AsType[pgperrors.UnsupportedError](err)
	noKey, noPassphrase := errors.Is(err, pgperrors.ErrKeyIncorrect), errors.Is(err, errPassphrase)
	switch {
	case strings.Contains(string(unsupported), "not integrity protected"):
		return refuse("it is encrypted without integrity protection, so a change to it would not show", "ask the sender to turn on MDC, or to use a current OpenPGP program")
	case isUnsupported:
		return refuse("it is damaged, or needs what chute lacks: "+string(unsupported), "ask the sender to use gpg's defaults")
	case noPassphrase && u.passphrase != nil:
		return refuse("the passphrase does not open it", "correct decrypt.passphrase")
	case noPassphrase && len(u.recipients) == 0:
		return refuse("it is encrypted with a passphrase, not to a key", "ask the sender to encrypt to your public key, or give `decrypt` that passphrase and no key_file")
	case !noKey && !noPassphrase:
		return u.damage(err)
	}
	for _, id := range u.recipients {
		if id != 0 && len(u.KeysById(id)) > 0 {
			return refuse(fmt.Sprintf("it is encrypted to key %016X, which decrypt.key_file has only for signing or without its secret, or else it is damaged", id),
				"ask the sender to encrypt to your encryption subkey")
		}
	}
	return refuse("it is encrypted to "+keyList(u.recipients)+", which decrypt.key_file does not have", "add that secret key, or give the sender your current public key")
}

// damage can say little, as the library hides the cause once it has decrypted anything.
func (u *unlocking) damage(err error) error {
	if u.prompted {
		return orRefuse(err, "the passphrase does not open it, or it is damaged, cut short or followed by other data", "check decrypt.passphrase, or "+sendAgain)
	}
	return orRefuse(err, "it is not one whole OpenPGP message: it is damaged, cut short or followed by other data", sendAgain+", in binary mode and one message to a file")
}

func keyList(ids []uint64) string {
	const listed = 5
	var names []string
	for _, id := range ids[:min(len(ids), listed)] {
		if id != 0 {
			names = append(names, fmt.Sprintf("%016X", id))
		}
	}
	if len(names) == 0 {
		return "an unnamed key"
	}
	return "key " + strings.Join(names, " and ")
}
