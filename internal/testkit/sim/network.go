package sim

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
)

// Network hands each request straight to a handler, with no socket.
type Network struct{ http.Handler }

// RoundTrip implements [http.RoundTripper]. A handler that aborts breaks the connection.
func (n Network) RoundTrip(request *http.Request) (reply *http.Response, err error) {
	ctx := request.Context()
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	var body []byte
	if request.Body != nil {
		defer request.Body.Close()
		if body, err = io.ReadAll(request.Body); err != nil {
			return nil, err
		}
	}
	served := httptest.NewRequestWithContext(ctx, request.Method, request.URL.RequestURI(), bytes.NewReader(body))
	served.Header, served.Host = request.Header.Clone(), request.URL.Host
	defer func() {
		if aborted := recover(); aborted == http.ErrAbortHandler { //nolint:errorlint // a panic's value is never wrapped
			reply, err = nil, io.ErrUnexpectedEOF
		} else if aborted != nil {
			panic(aborted)
		}
		if ctx.Err() != nil {
			reply, err = nil, context.Cause(ctx)
		}
	}()
	recorder := httptest.NewRecorder()
	n.ServeHTTP(recorder, served)
	reply = recorder.Result()
	reply.Request = request
	return reply, nil
}
