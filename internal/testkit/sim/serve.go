package sim

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"time"
)

// Serve logs a request and answers it through handle, under the lock and
// subject to the injected faults. The caller has read the request's body.
//
// Serve itself enacts ServerError, LostReply, Hang and Garble. The other faults
// take a form that is the cloud's own, so handle receives and enacts them.
func (c *Core) Serve(w http.ResponseWriter, r *http.Request, request Request, handle func(http.ResponseWriter, Fault)) {
	reply := httptest.NewRecorder()
	var latency time.Duration
	c.Do(func() {
		latency = c.latency
		request.Number = len(c.requests) + 1
		request.Fault = c.faultFor(request)
		if request.Fault == ServerError {
			http.Error(reply, "Internal Server Error", http.StatusInternalServerError)
		} else {
			handle(reply, request.Fault)
		}
		request.ReplyBytes = reply.Body.Len()
		c.requests = append(c.requests, request)
	})
	time.Sleep(latency)

	body := reply.Body.Bytes()
	switch request.Fault {
	case Hang:
		<-r.Context().Done()
		panic(http.ErrAbortHandler)
	case LostReply:
		panic(http.ErrAbortHandler)
	case Garble:
		body = body[:len(body)/2]
		reply.Header().Del("Content-Length")
	}
	maps.Copy(w.Header(), reply.Header())
	w.WriteHeader(reply.Code)
	_, _ = w.Write(body) // a client that left is no concern of the cloud's
}
