package api

import (
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/gophercloud/gophercloud/v2"
)

func FuzzAddresses(f *testing.F) {
	f.Add(`{"b": [{"addr": "10.0.0.2", "version": 4}, {"addr": "fd00::2", "version": 6}], ` +
		`"a": [{"addr": "203.0.113.9", "OS-EXT-IPS:type": "floating"}]}`)
	f.Add(`[1, []]`)
	f.Add(`null`)
	f.Fuzz(func(t *testing.T, text string) {
		var parsed nics
		if json.Unmarshal([]byte(text), &parsed) != nil {
			return
		}
		seen := map[[2]string]bool{}
		for _, nic := range parsed {
			if key := [2]string{nic.Network, nic.MAC}; seen[key] {
				t.Fatalf("one interface is listed twice: %+v", parsed)
			} else {
				seen[key] = true
			}
		}
	})
}

func FuzzNextMarker(f *testing.F) {
	f.Add("75ccd39c-64dc-4da8-b8ca-f6b791de3d38")
	f.Add("a&marker=b?#%")
	f.Fuzz(func(t *testing.T, marker string) {
		href := "http://localhost/volumes?limit=1&marker=" + url.QueryEscape(marker)
		links, err := json.Marshal([]map[string]string{{"rel": "next", "href": href}})
		if got := nextMarker(map[string]json.RawMessage{"volumes_links": links}); err != nil || got != marker {
			t.Fatalf("got %q (%v)", got, err)
		}
	})
}

func FuzzRefusalRepeatsNoSecret(f *testing.F) {
	f.Add(`{"badRequest": {"message": "Invalid input for adminPass. Value: `, `."}}`)
	f.Add("<html>", strings.Repeat("x", 2000))
	f.Fuzz(func(t *testing.T, before, after string) {
		const secret = "hunter2-Zq"
		body := []byte(before + secret + after)
		reply := gophercloud.ErrUnexpectedResponseCode{Actual: http.StatusBadRequest, Body: body}
		if message := explain(reply, "Nova", secret).Error(); strings.Contains(message, secret) {
			t.Fatal(message)
		}
	})
}
