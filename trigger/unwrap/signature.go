package unwrap

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	pgperrors "github.com/ProtonMail/go-crypto/openpgp/errors"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
	openpgp "github.com/ProtonMail/go-crypto/openpgp/v2"

	"github.com/chute/chute/record"
)

// The library judges a key as of the date in the signature. That would believe
// a backdated one, and refuse a file that was signed before its key was renewed.
// So it is given no signers, and keys are judged here, as of now.

// expectSignatures returns a message's signatures by signed_by, and its body, which feeds their hashes.
func (k *keyring) expectSignatures(message *openpgp.MessageDetails) (known []*openpgp.SignatureCandidate, body io.Reader, _ error) {
	var strangers []uint64
	body = message.UnverifiedBody
	for _, candidate := range message.SignatureCandidates {
		candidate.SignedByEntity = nil
		if candidate.IssuerKeyId == 0 || len(k.signers.EntitiesById(candidate.IssuerKeyId)) == 0 {
			strangers = append(strangers, candidate.IssuerKeyId)
			continue
		}
		if known = append(known, candidate); candidate.WrappedHash != nil {
			body = io.TeeReader(body, candidate.WrappedHash)
		}
	}
	switch {
	case k.signers == nil || len(known) > 0:
		return known, body, nil
	case len(strangers) == 0:
		return nil, nil, refuse("it is not signed, and the trigger has signed_by", "ask the sender to sign and encrypt in one step: gpg --sign --encrypt")
	}
	return nil, nil, refuse("it is signed by "+keyList(strangers)+", which is not in signed_by", "make sure whose key that is, and only then add it")
}

// verify names the first signer whose signature is good, once the body has been read.
func (k *keyring) verify(message *openpgp.MessageDetails, signatures []*openpgp.SignatureCandidate) (signer string, err error) {
	for _, candidate := range signatures {
		entity := k.signers.EntitiesById(candidate.IssuerKeyId)[0]
		if err = checkSignature(message, candidate, entity, time.Now()); err == nil {
			return describe(entity), nil
		}
	}
	return "", err
}

func checkSignature(message *openpgp.MessageDetails, candidate *openpgp.SignatureCandidate, entity *openpgp.Entity, now time.Time) error {
	var defaults *packet.Config
	if defaults.RejectMessageHashAlgorithm(candidate.HashAlgorithm) {
		return refuse(fmt.Sprintf("its signature uses %s, which can be forged", candidate.HashAlgorithm), "ask the sender to sign with SHA-256: gpg --digest-algo SHA256")
	}
	key, ok := entity.SigningKeyById(now, candidate.IssuerKeyId, defaults)
	if !ok {
		return whyUnfit(entity, candidate.IssuerKeyId, now)
	}
	// Any other error than the lack of a key is a malformed signature.
	signature := candidate.CorrespondingSig
	if !errors.Is(candidate.SignatureError, pgperrors.ErrUnknownIssuer) || key.PublicKey.VerifySignature(candidate.Hash, signature) != nil {
		return refuse("its signature is bad: it is not what "+describe(entity)+" signed", "do not trust it; ask the sender, and "+sendAgain)
	}
	forUs := func(r *packet.Recipient) bool {
		us := message.DecryptedWith.Entity
		return us != nil && bytes.Equal(r.Fingerprint, us.PrimaryKey.Fingerprint)
	}
	switch {
	case signature.CreationTime.Before(now) && signature.SigExpired(now): // a sender's clock may be ahead
		return refuse("its signature has expired", "have it signed and sent again")
	case slices.ContainsFunc(signature.Notations, func(n *packet.Notation) bool { return n.IsCritical }):
		return refuse("its signature has a critical notation, a condition that chute can't check", "have it signed without one")
	case len(signature.IntendedRecipients) > 0 && !message.IsSymmetricallyEncrypted && !slices.ContainsFunc(signature.IntendedRecipients, forUs):
		return refuse("its signature says that it was meant for someone else", "do not trust it; ask the sender")
	}
	return nil
}

func whyUnfit(entity *openpgp.Entity, id uint64, now time.Time) error {
	_, err := entity.VerifyPrimaryKey(now, nil)
	for _, subkey := range entity.Subkeys {
		if err == nil && subkey.PublicKey.KeyId == id {
			_, err = subkey.Verify(now, nil)
		}
	}
	signed := "it is signed by " + describe(entity)
	switch {
	case errors.Is(err, pgperrors.ErrKeyRevoked):
		return refuse(signed+", whose key has been revoked", "do not trust it; ask the sender for a new key, and for the file signed with that")
	case errors.Is(err, pgperrors.ErrKeyExpired):
		return refuse(signed+", whose key has expired", "ask the sender for the renewed public key, and put it in signed_by")
	}
	return refuse(signed+", with a key that is too weak, not yet valid or not meant for signing", "check this machine's clock, or ask the sender for a new key")
}

// describe gives a key's owner and fingerprint.
func describe(entity *openpgp.Entity) string {
	text := fmt.Sprintf("%X", entity.PrimaryKey.Fingerprint)
	if _, identity := entity.PrimaryIdentity(time.Time{}, nil); identity != nil {
		text = record.Safe(identity.Name) + " (" + text + ")"
	}
	return text
}
