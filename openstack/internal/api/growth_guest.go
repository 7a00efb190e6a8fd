package api

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/wait"
)

// ErrGuestUnconfirmed says that a volume has grown, and that Nova does not tell whether its guest sees that.
var ErrGuestUnconfirmed = errors.New("the guest may not see the new size yet")

const (
	// noticeLimit is how long Nova may take to show that it has heard of a growth.
	noticeLimit = 30 * time.Second
	// messageLag is how long Nova is given before Cinder is asked whether it has failed to tell Nova.
	messageLag = 5 * time.Second
	// computeFailedExtend is Cinder's event for a growth that it could not tell Nova of.
	computeFailedExtend = "VOLUME_VOLUME_007_009"
)

// watch is a server's history from before a growth, or why that is hidden.
type watch struct {
	server  string
	earlier []action
	hidden  error
}

func (c *Client) watchGuests(ctx context.Context, servers []string) (watches []watch, err error) {
	for _, id := range servers {
		w := watch{server: id}
		w.earlier, err = c.actions(ctx, id)
		if hasStatus(err, http.StatusForbidden) || hasStatus(err, http.StatusNotFound) {
			w.hidden = err
		} else if err != nil {
			return nil, err
		} else if len(w.earlier) == 0 {
			w.hidden = errors.New("its history is empty") // then an old growth could pass for this one
		}
		watches = append(watches, w)
	}
	return watches, nil
}

func (w watch) unconfirmed(why string) error {
	return fmt.Errorf("%w: the volume has grown, but server %s does not confirm it: %s",
		ErrGuestUnconfirmed, w.server, why)
}

// guestWait is the state of a wait for Nova's part of a growth on one server.
type guestWait struct {
	*growth
	watch
	client *Client
	start  time.Time
	// heard holds the request of each new action, and finished those that have succeeded.
	heard, finished           []string
	askedServer, askedMessage bool
}

// awaitGuest waits for Nova's part of a growth, which starts after Cinder has shown success.
func (c *Client) awaitGuest(ctx context.Context, g *growth, w watch) error {
	if w.hidden != nil {
		return w.unconfirmed(w.hidden.Error())
	}
	state := &guestWait{growth: g, watch: w, client: c, start: time.Now()}
	check, succeeded := c.guestPace.spare(state.check)
	err := wait.Until(ctx, "Nova to grow the guest's disk", check)
	if err == nil {
		succeeded()
	}
	return err
}

func (w *guestWait) check(ctx context.Context) (done bool, status string, err error) {
	most := len(w.grown) + w.failed
	if len(w.heard) < most {
		if err := w.listen(ctx); err != nil {
			return false, "", err
		}
	}
	if err := w.follow(ctx); err != nil {
		return false, "", err
	}
	status = fmt.Sprintf("Nova has heard of %d and grown %d of %d disks", len(w.heard), len(w.finished), len(w.grown))
	switch {
	case len(w.finished) < len(w.heard):
		return false, status, nil
	case len(w.finished) >= most:
		return true, "", nil
	case len(w.finished) >= len(w.grown):
		return false, "", w.unconfirmed("another volume has failed to grow, and Nova's actions name no volume")
	}
	done, err = w.explainSilence(ctx)
	return done, status, err
}

// listen looks for new actions.
func (w *guestWait) listen(ctx context.Context) error {
	actions, err := w.client.actions(ctx, w.server)
	for _, a := range actions {
		same := func(old action) bool { return old.RequestID == a.RequestID }
		isNew := !slices.ContainsFunc(w.earlier, same) && !slices.Contains(w.heard, a.RequestID)
		if a.Action == "extend_volume" && isNew {
			w.heard = append(w.heard, a.RequestID)
		}
	}
	return vanished(err, "the server")
}

// follow reads the unfinished actions, as far as the first that is still under way.
func (w *guestWait) follow(ctx context.Context) error {
	for _, requestID := range w.heard[len(w.finished):] {
		a, err := w.client.action(ctx, w.server, requestID)
		switch {
		case err != nil:
			return vanished(err, "the server")
		case a.failure() != "":
			return errors.New(a.failure())
		case len(a.Events) == 0 && time.Since(w.start) > noticeLimit:
			return w.unconfirmed("its action shows no events")
		case !a.finished():
			return nil
		}
		w.finished = append(w.finished, requestID)
	}
	return nil
}

// explainSilence looks for a reason why Nova has fewer actions than there are volumes.
func (w *guestWait) explainSilence(ctx context.Context) (done bool, err error) {
	if !w.askedServer {
		// An offloaded server has no guest, and finds the new size when it comes back.
		if server, err := w.client.Server(ctx, w.server); err != nil || server.State == Offloaded {
			return true, vanished(err, "the server")
		}
		w.askedServer = true
	}
	// Cinder tells Nova at once, so a failure of that shows soon, or when its call has timed out.
	waited := time.Since(w.start)
	if waited > messageLag && !w.askedMessage || waited > noticeLimit {
		w.askedMessage = true
		for volumeID, requestID := range w.grown {
			if requestID == "" {
				continue
			}
			if m := w.client.lastMessage(ctx, volumeID, requestID); m.Event == computeFailedExtend {
				return false, errors.New(m.Text)
			}
		}
	}
	if waited > noticeLimit {
		return false, w.unconfirmed("Nova shows no extend_volume action for it")
	}
	return false, nil
}
