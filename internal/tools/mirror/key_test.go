package mirror

import (
	"bytes"
	"errors"
	"maps"
	"strings"
	"testing"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
)

func newEntity(t *testing.T) *openpgp.Entity {
	t.Helper()
	entity, err := openpgp.NewEntity("Test key", "", "", &packet.Config{Algorithm: packet.PubKeyAlgoEdDSA})
	if err != nil {
		t.Fatal(err)
	}
	return entity
}

func TestTheSignatureCoversTheCurrentSums(t *testing.T) {
	entity := newEntity(t)
	var secret bytes.Buffer
	w, err := armor.Encode(&secret, openpgp.PrivateKeyType, nil)
	if err := errors.Join(err, entity.EncryptPrivateKeys([]byte("open"), nil), entity.SerializePrivateWithoutSigning(w, nil), w.Close()); err != nil {
		t.Fatal(err)
	}
	_, err = ReadKey(strings.NewReader("no key"), "")
	wantError(t, err, "not an armored")
	_, err = ReadKey(strings.NewReader(secret.String()), "wrong")
	wantError(t, err, "SIGNING_PASSPHRASE")

	f := newFixture(t, nil)
	f.key, err = ReadKey(&secret, "open")
	f.check(err)
	for _, build := range []string{"linux_amd64=one", "darwin_arm64=two"} {
		f.check(f.publish("1.0.0", build))
		files, sums := f.files(), prefix+"1.0.0_SHA256SUMS"
		_, err := openpgp.CheckDetachedSignature(openpgp.EntityList{entity}, strings.NewReader(files[sums]), strings.NewReader(files[sums+".sig"]), nil)
		f.check(err)
		f.check(f.publish("1.0.0", build))
		if !maps.Equal(files, f.files()) {
			t.Errorf("publishing %s again changed the mirror", build)
		}
	}
}
