package unwrap

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp/packet"
	openpgp "github.com/ProtonMail/go-crypto/openpgp/v2"

	"github.com/chute/chute/internal/testkit/gpgtest"
)

const (
	ourKey     = "key_file: ours.asc, passphrase: " + gpgtest.Passphrase
	signedOnly = "decrypt: {signed_by: theirs.asc}"
	usual      = `{unpack: "*.csv", decrypt: {` + ourKey + ", signed_by: theirs.asc}}"
	longAgo    = "--faked-system-time=20200101T000000!"
)

// pair is our key and a partner's.
type pair struct {
	*gpgtest.Home
	us, them string
	keys     files
}

func newPair(t testing.TB, algorithms [2]string) pair {
	p := pair{Home: gpgtest.New(t)}
	p.us, p.them = p.NewKey("ours", algorithms, longAgo), p.NewKey("ACME <files@acme.example>", algorithms, longAgo)
	p.keys = files{"ours.asc": p.Secret(p.us), "theirs.asc": p.Public(p.them)}
	return p
}

func (p pair) seal(plain string, options ...string) []byte {
	return p.Seal([]byte(plain), p.them, p.us, options...)
}

func TestFilesOfTheRealGPG(t *testing.T) {
	for _, algorithms := range [][2]string{gpgtest.Curve, gpgtest.RSA} {
		t.Run(algorithms[0], func(t *testing.T) {
			t.Parallel()
			p := newPair(t, algorithms)
			s := settings(t, usual, p.keys)
			for _, option := range []string{"--armor", "-z0", "--compress-algo=zip", "--compress-algo=bzip2", "--throw-keyids", "--cipher-algo=3DES", "--recipient=" + p.them, "--local-user=" + p.us} {
				wantPlain(t, s, "a.csv.pgp", p.seal(rows, option), "a.csv="+rows)
			}
			wantPlain(t, s, "a.csv", p.seal(rows, "--textmode"), "a.csv="+strings.ReplaceAll(rows, "\n", "\r\n"))
			wantPlain(t, s, "a.csv.gz.GPG", p.seal(string(gzipped(rows))), "a.csv="+rows)
			wantPlain(t, s, "empty.gpg", p.seal(""), "empty=")
			fromWindows := "\uFEFF\r\n" + strings.ReplaceAll(string(p.seal(rows, "--armor", "--comment=a: b")), "\n", "\r\n") + "\r\n\x1a"
			wantPlain(t, s, "a.csv.asc", []byte(fromWindows), "a.csv="+rows)

			plain, err := s.Unwrap(t.Context(), "a.zip.pgp", section(p.seal(string(zipped("d/a.csv", rows)))), &memory{})
			if err != nil || len(plain) != 1 || plain[0].Member != "d/a.csv" || plain[0].Signer != "ACME <files@acme.example> ("+p.them+")" {
				t.Errorf("a zip inside gave %+v, %v", plain, err)
			}
		})
	}
}

func TestPGPRefusals(t *testing.T) {
	t.Parallel()
	p := newPair(t, gpgtest.Curve)
	s, stranger := settings(t, usual, p.keys), p.NewKey("stranger", gpgtest.Curve)
	whole, armoured := p.seal(rows), p.seal(rows, "--armor")
	forged := bytes.Replace(p.Run([]byte(rows), "-z0", "-u", p.them, "--sign"), []byte("10.00"), []byte("90.00"), 1)
	for _, c := range []struct {
		want    string
		content []byte
	}{
		{"not an OpenPGP file", []byte(rows)},
		{"not an OpenPGP file", nil},
		{"zip or gzip", zipped("a.csv.pgp", string(whole))},
		{"not encrypted", p.Run([]byte(rows), "-u", p.them, "--sign")},
		{"not encrypted", p.Run([]byte(rows), "--store")},
		{"clear-signed", p.Run([]byte(rows), "-u", p.them, "--clearsign")},
		{"not signed", p.Run([]byte(rows), "-r", p.us, "--encrypt")},
		{"signed by key " + stranger[24:] + ", which is not in signed_by", p.Seal([]byte(rows), stranger, p.us)},
		{"signature is bad", p.Run(forged, "-z0", "--no-literal", "-r", p.us, "--encrypt")},
		{"decrypt.key_file does not have", p.Seal([]byte(rows), p.them, stranger)},
		{"with a passphrase, not to a key", p.Run([]byte(rows), "--symmetric")},
		{"without integrity protection", p.seal(rows, "--rfc2440", "--cipher-algo=3DES")},
		{"uses SHA-1", p.seal(rows, "--digest-algo=SHA1")},
		{"signature has expired", p.seal(rows, longAgo, "--default-sig-expire=1d")},
		{"critical notation", p.seal(rows, "--sig-notation=!a@acme.example=b")},
		{"cut short", whole[:len(whole)-1]},
		{"cut short", armoured[:len(armoured)/2]},
		{"followed by other data", slices.Concat(whole, whole)},
		{"followed by other data", slices.Concat(whole, []byte(rows))},
		{"a second message", slices.Concat(armoured, armoured)},
		{"other data after", slices.Concat(armoured, []byte(rows))},
		{"inside another wrapping", p.seal(string(armoured))},
	} {
		wantRefused(t, s, "a.csv.pgp", c.content, c.want)
	}
	wantSameOrRefused(t, s, "a.pgp", whole, 0, is("a="+rows))
	wantSameOrRefused(t, s, "a.asc", armoured, 0, is("a="+rows))

	unchecked := settings(t, "decrypt: {"+ourKey+"}", p.keys)
	wantPlain(t, unchecked, "a.pgp", p.Seal([]byte(rows), stranger, p.us), "a="+rows)
	wantSameOrRefused(t, unchecked, "a.pgp", p.Run([]byte(rows), "-z0", "-r", p.us, "--encrypt"), 0, is("a="+rows))
	wantRefused(t, settings(t, "{unpack_limits: {size: 10}, decrypt: {"+ourKey+"}}", p.keys), "a.pgp", whole, "unpack_limits.size")
	wantRefused(t, settings(t, "{}", nil), "a.csv.gpg", whole, "has no `decrypt`")
	wantRefused(t, settings(t, "{}", nil), "a.csv", armoured, "has no `decrypt`")
	wantPlain(t, settings(t, "{}", nil), "ebcdic.dat", []byte("\xc1\xc2"), "ebcdic.dat=\xc1\xc2")
}

func TestSignersAreJudgedAsOfNow(t *testing.T) {
	t.Parallel()
	p := newPair(t, gpgtest.Curve)
	now := func() Settings {
		p.keys["theirs.asc"] = p.Public(p.them)
		return settings(t, usual, p.keys)
	}
	old := p.seal(rows, longAgo)
	wantPlain(t, now(), "clock ahead", p.seal(rows, "--faked-system-time=20900101T000000"), "clock ahead="+rows)

	p.Run(nil, "--faked-system-time=20200201T000000", "--quick-set-expire", p.them, "1d")
	expired := now()
	wantRefused(t, expired, "a", old, "whose key has expired")

	p.Run(nil, "--faked-system-time=20200301T000000", "--quick-set-expire", p.them, "never")
	wantPlain(t, now(), "renewed", old, "renewed="+rows)
	if now().Fingerprint() == expired.Fingerprint() {
		t.Error("renewing a key leaves the fingerprint the same")
	}

	p.Run(nil, longAgo, "--quick-add-key", p.them, "ed25519", "sign", "1d")
	wantRefused(t, now(), "by a subkey", p.seal(rows, longAgo, "--ignore-time-conflict"), "whose key has expired")
	p.Run(nil, "--quick-add-key", p.them, "ed25519", "sign", "never")
	wantPlain(t, now(), "by a subkey", p.seal(rows), "by a subkey="+rows)

	revocation, err := os.ReadFile(filepath.Join(p.Dir, "openpgp-revocs.d", p.them+".rev"))
	if err != nil {
		t.Fatal(err)
	}
	p.Run(bytes.Replace(revocation, []byte(":-----BEGIN"), []byte("-----BEGIN"), 1), "--import")
	wantRefused(t, now(), "a", old, "has been revoked")
}

func TestSignedOnly(t *testing.T) {
	t.Parallel()
	p := newPair(t, gpgtest.Curve)
	s := settings(t, signedOnly, p.keys)
	for _, option := range []string{"-z0", "--compress-algo=zip", "--compress-algo=zlib", "--compress-algo=bzip2", "--armor"} {
		signed := p.Run([]byte(rows), option, "-u", p.them, "--sign")
		wantPlain(t, s, "a.gpg", signed, "a="+rows)
		wantRefused(t, s, option, slices.Concat(signed, signed), "other data")
		wantSameOrRefused(t, s, "a.gpg", signed, 0, is("a="+rows))
	}
	wantRefused(t, s, "a.gpg", p.Run([]byte(rows), "--store"), "not signed")
	wantRefused(t, s, "a.gpg", p.seal(rows), "key_file does not have")
}

func TestPassphraseOnly(t *testing.T) {
	t.Parallel()
	locked := gpgtest.New(t).Run([]byte(rows), "--symmetric")
	right, wrong := settings(t, "decrypt: {passphrase: "+gpgtest.Passphrase+"}", nil), settings(t, "decrypt: {passphrase: other}", nil)
	wantPlain(t, right, "a.gpg", locked, "a="+rows)
	wantRefused(t, wrong, "a.gpg", locked, "passphrase does not open it")
	if shown := fmt.Sprintf("%+v %+v", right, right.Decrypt); right.Fingerprint() == wrong.Fingerprint() || strings.Contains(shown, gpgtest.Passphrase) {
		t.Errorf("the fingerprint ignores the passphrase, or this shows it: %s", shown)
	}
}

func TestPGPMemoryIsFlat(t *testing.T) {
	p, large := newPair(t, gpgtest.Curve), strings.Repeat(rows, 1<<19)
	wantFlatMemory(t, settings(t, usual, p.keys), p.seal(large, "-z0", "--armor"), int64(len(large)))
}

func TestKeyFiles(t *testing.T) {
	t.Parallel()
	p := newPair(t, gpgtest.Curve)
	sealed := p.seal(rows)
	wantPlain(t, settings(t, usual, files{
		"ours.asc": p.Run(nil, "--export-secret-subkeys", p.us), "theirs.asc": slices.Concat(byteOrderMark, p.Public(p.us), p.Public(p.them)),
	}), "a", sealed, "a="+rows)

	if _, err := load(t, "decrypt: {key_file: ~/absent.asc}", nil); err == nil || strings.Contains(err.Error(), "/~/") {
		t.Errorf("~ is not the user's home: %v", err)
	}

	p.keys["notes.txt"], p.keys["cut.asc"] = []byte(rows), p.keys["ours.asc"][:200]
	p.keys["weak.asc"] = p.Public(p.NewKey("weak", [2]string{"rsa1024", "cv25519"}))
	for yaml, want := range map[string]string{
		"decrypt: {}":                                            "chute.yaml:1: decrypt: needs key_file",
		"decrypt: {key_file: ours.asc}":                          "decrypt.passphrase: is missing",
		"decrypt: {key_file: theirs.asc}":                        "decrypt.key_file: theirs.asc has no secret key",
		"decrypt: {key_file: absent}":                            "decrypt.key_file: open ",
		"decrypt: {key_file: cut.asc}":                           "decrypt.key_file: cut.asc is not an OpenPGP key",
		"decrypt:\n  key_file: ours.asc\n  passphrase: hush":     "chute.yaml:3: decrypt.passphrase: does not unlock",
		`decrypt: {key_file: "-----BEGIN PGP PRIVATE KEY hush"}`: "not the key itself",
		"decrypt: {" + ourKey + ", signed_by: []}":               "decrypt.signed_by: is empty",
		"decrypt: {signed_by: [theirs.asc, notes.txt]}":          "decrypt.signed_by.1: notes.txt is not",
		"decrypt: {signed_by: [theirs.asc, theirs.asc]}":         "given twice",
		"decrypt: {signed_by: weak.asc}":                         "too weak",
		"unpack: []":                                             "unpack: is empty",
		"unpack: true":                                           "must describe members",
		`unpack: "[a"`:                                           "not a pattern",
		"unpack_limits: {size: 0}":                               "unpack_limits.size: must be more",
		"unpack_limits: {members: 0}":                            "unpack_limits.members: must be from 1",
	} {
		if _, err := load(t, yaml, p.keys); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hush") {
			t.Errorf("%s gave %v; want %q", yaml, err, want)
		}
	}
}

// FuzzPGP needs the same keys in each of its processes, so it makes them from a seed.
func FuzzPGP(f *testing.F) {
	config := &packet.Config{Algorithm: packet.PubKeyAlgoEdDSA, Rand: seeded(), Time: epoch}
	entity, err := openpgp.NewEntity("ours", "", "", config)
	if err != nil {
		f.Fatal(err)
	}
	var signed, sealed bytes.Buffer
	one := openpgp.EntityList{entity}
	signing, signErr := openpgp.Sign(&signed, one, nil, config)
	sealing, sealErr := openpgp.Encrypt(&sealed, one, nil, one, nil, config)
	if signErr != nil || sealErr != nil {
		f.Fatal(signErr, sealErr)
	}
	for _, w := range []io.WriteCloser{signing, sealing} {
		_, _ = io.WriteString(w, rows)
		_ = w.Close()
	}
	f.Add(signed.Bytes())
	f.Add(sealed.Bytes())
	f.Add([]byte("-----BEGIN PGP MESSAGE-----\n\n" + base64.StdEncoding.EncodeToString(signed.Bytes()[:60]) + "\n"))
	s := settings(f, "unpack_limits: {size: 100KB}", nil)
	f.Fuzz(func(t *testing.T, content []byte) {
		for _, s.keys = range []*keyring{{signers: one}, {ours: one, signers: one}} {
			if got, err := contents(t, s, "a", content); err == nil && !is("a="+rows)(got) {
				t.Fatalf("%q was never signed", got)
			}
		}
	})
}

func seeded() io.Reader { return rand.NewChaCha8([32]byte{}) }
func epoch() time.Time  { return time.Unix(1e9, 0) }
