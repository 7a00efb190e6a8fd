package api

import (
	"strings"
	"testing"
)

func FuzzProfileErrorsRepeatNoSecret(f *testing.F) {
	f.Add(`{"default": {"access_key": "A", "secret_key": "`, `"}}`)
	f.Add(`{"default": {"secret_key": `, `}}`)
	f.Add(`{"default": {"endpoints": "`, `"}}`)
	f.Fuzz(func(t *testing.T, before, after string) {
		const secret = "SECRETKEY0123"
		if strings.Count(before, `"secret_key"`)+strings.Count(before, `"endpoints"`) == 0 || !strings.HasSuffix(strings.TrimRight(before, ` "`), ":") {
			t.Skip("the secret is no value")
		}
		if _, err := parseProfiles([]byte(before + secret + after)); err != nil && strings.Contains(err.Error(), secret) {
			t.Fatal(err)
		}
	})
}

func FuzzRefusalNamesItsStatus(f *testing.F) {
	f.Add([]byte(`{"Errors":[{"Code":"5064","Type":"InvalidResource","Details":""}],"ResponseContext":{"RequestId":"1"}}`))
	f.Add([]byte(`{"Errors":[null]}`))
	f.Add([]byte(`<html>`))
	f.Fuzz(func(t *testing.T, body []byte) {
		if message := newRefusal(400, body).Error(); !strings.Contains(message, "400") {
			t.Fatal(message)
		}
	})
}
