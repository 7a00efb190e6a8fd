package oscsim

import "time"

// rateLimit counts the requests of each second, refused ones included.
type rateLimit struct {
	perSecond int // 0 is without limit
	second    int64
	requests  int
	refused   int
}

func (l *rateLimit) exceeded() bool {
	if now := time.Now().Unix(); now != l.second {
		l.second, l.requests = now, 0
	}
	l.requests++
	if l.perSecond == 0 || l.requests <= l.perSecond {
		return false
	}
	l.refused++
	return true
}

// LimitRate answers 429 to every request of a second after that many.
func (c *Cloud) LimitRate(perSecond int) {
	c.core.Do(func() { c.limit = rateLimit{perSecond: perSecond} })
}

// Throttled counts the requests that were refused since [Cloud.LimitRate].
func (c *Cloud) Throttled() (n int) {
	c.core.Do(func() { n = c.limit.refused })
	return n
}

// Overload answers 503 to every write for a while, as when the whole platform throttles.
func (c *Cloud) Overload(length time.Duration) {
	c.core.Do(func() { c.busyUntil = time.Now().Add(length) })
}
