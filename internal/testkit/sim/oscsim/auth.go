package oscsim

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"
)

const (
	triesBeforeLock = 4
	longestLock     = 10 * time.Minute
	allowedSkew     = 15 * time.Minute
)

type lockout struct {
	failures    int // in a row
	lockedUntil time.Time
}

var authorization = regexp.MustCompile(
	`^AWS4-HMAC-SHA256 Credential=([^/]*)/(\d{8}/[^/]*/[^/]*/aws4_request), ?SignedHeaders=([^,]+), ?Signature=([0-9a-f]{64})$`)

// authenticate returns the account that signed a request.
func (c *Cloud) authenticate(r *http.Request, body []byte) (*account, error) {
	parts := authorization.FindStringSubmatch(r.Header.Get("Authorization"))
	if parts == nil {
		return nil, refuse(http.StatusUnauthorized, codeUnknownAuthType, "AccessDenied",
			"The request carries no AWS4-HMAC-SHA256 signature.")
	}
	accessKey, scope, headers, signature := parts[1], parts[2], parts[3], parts[4]

	// A key that is nobody's counts against the main account.
	a := c.main
	if accessKey == c.other.accessKey {
		a = c.other
	}
	now := c.core.Now()
	if now.Before(a.lockedUntil) {
		return nil, refuse(http.StatusUnauthorized, codeLocked, "AccessDenied", "Too many failed attempts. Try again later.")
	}
	err := invalid(codeBadAccessKey, "The access key does not exist.")
	if accessKey == a.accessKey {
		err = a.verify(r, body, scope, headers, signature)
	}
	if err != nil {
		a.failures++
		if a.failures >= triesBeforeLock {
			a.lockedUntil = now.Add(min(time.Duration(a.failures-triesBeforeLock+1)*time.Minute, longestLock))
		}
		return nil, err
	}
	a.failures = 0
	return a, nil
}

func denied(format string, args ...any) error {
	return refuse(http.StatusUnauthorized, codeBadSignature, "AccessDenied", format, args...)
}

func (a *account) verify(r *http.Request, body []byte, scope, headers, signature string) error {
	stamp := r.Header.Get("X-Amz-Date")
	signedAt, err := time.Parse("20060102T150405Z", stamp)
	fields, names := strings.Split(scope, "/"), strings.Split(headers, ";")
	switch day, region, service := fields[0], fields[1], fields[2]; {
	case err != nil || !strings.HasPrefix(stamp, day) || a.core.Now().Sub(signedAt).Abs() > allowedSkew:
		return denied("The signature's date is missing or out of range.")
	case region != a.options.Region:
		return denied("The request is signed for the region '%s', not '%s'.", region, a.options.Region)
	case service != "oapi" && service != "osc":
		return denied("The request is signed for the service '%s'.", service)
	case !slices.Contains(names, "host"):
		return denied("The Host header is not signed.")
	}

	var canonical strings.Builder
	fmt.Fprintf(&canonical, "%s\n%s\n%s\n", r.Method, r.URL.EscapedPath(), r.URL.Query().Encode())
	for _, name := range names {
		value := strings.Join(r.Header.Values(name), ",")
		if name == "host" {
			value = r.Host
		}
		fmt.Fprintf(&canonical, "%s:%s\n", name, strings.Join(strings.Fields(value), " "))
	}
	fmt.Fprintf(&canonical, "\n%s\n%x", headers, sha256.Sum256(body))
	text := fmt.Sprintf("AWS4-HMAC-SHA256\n%s\n%s\n%x", stamp, scope, sha256.Sum256([]byte(canonical.String())))

	sum := []byte("AWS4" + a.secretKey)
	for _, part := range append(fields, text) {
		mac := hmac.New(sha256.New, sum)
		mac.Write([]byte(part))
		sum = mac.Sum(nil)
	}
	if hex.EncodeToString(sum) != signature {
		return denied("The signature does not match.")
	}
	return nil
}
