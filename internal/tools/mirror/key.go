package mirror

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/ProtonMail/go-crypto/openpgp"
)

// Key makes detached OpenPGP signatures, in the binary form that registries use.
type Key struct{ entity *openpgp.Entity }

// ReadKey reads and unlocks what `gpg --armor --export-secret-keys` wrote.
func ReadKey(armored io.Reader, passphrase string) (*Key, error) {
	ring, err := openpgp.ReadArmoredKeyRing(armored)
	if err != nil {
		return nil, fmt.Errorf("SIGNING_KEY is not an armored OpenPGP key: %w", err)
	}
	if len(ring) != 1 || ring[0].PrivateKey == nil {
		return nil, errors.New("SIGNING_KEY must hold exactly one secret key")
	}
	if err := ring[0].DecryptPrivateKeys([]byte(passphrase)); err != nil {
		return nil, fmt.Errorf("SIGNING_PASSPHRASE does not unlock SIGNING_KEY: %w", err)
	}
	key := &Key{ring[0]}
	// An expired key should fail now, and not after minutes of building.
	_, err = key.sign(nil)
	return key, err
}

func (k *Key) sign(message []byte) ([]byte, error) {
	var signature bytes.Buffer
	if err := openpgp.DetachSign(&signature, k.entity, bytes.NewReader(message), nil); err != nil {
		return nil, fmt.Errorf("signing with SIGNING_KEY: %w", err)
	}
	return signature.Bytes(), nil
}

func (k *Key) signed(message, signature []byte) bool {
	_, err := openpgp.CheckDetachedSignature(openpgp.EntityList{k.entity}, bytes.NewReader(message), bytes.NewReader(signature), nil)
	return err == nil
}
