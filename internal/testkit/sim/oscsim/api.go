package oscsim

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

const (
	apiPath        = "/api/v1"
	maxRequestSize = 2 << 20
	rateExceeded   = "Request rate exceeded."
)

// call is one authenticated request.
type call struct {
	*account
	name  string
	body  []byte
	fault sim.Fault
	common
}

// common holds the parameters that mean the same in every call that has them.
type common struct {
	DryRun         bool
	ClientToken    string
	Filters        map[string]any
	NextPageToken  *string
	ResultsPerPage *int
}

// failing reports whether the call's asynchronous work is to fail.
func (c *call) failing() bool { return c.fault == sim.WorkFails || c.fault == sim.WorkVanishes }

// reason is what the cloud says about that failure.
func (c *call) reason() string {
	if c.fault == sim.WorkFails {
		return sim.FailureText
	}
	return ""
}

// reply is a response without its ResponseContext.
type reply map[string]any

type route struct {
	kind   sim.Kind
	handle func(*call) (reply, error)
}

func to[Request any](kind sim.Kind, handle func(*call, Request) (reply, error)) route {
	return route{kind, func(c *call) (reply, error) {
		var request Request
		if err := decode(c.body, &request, &c.common); err != nil || c.DryRun {
			return nil, err
		}
		return handle(c, request)
	}}
}

var routes = map[string]route{
	"ReadAccounts":          to(sim.Login, (*call).readAccounts),
	"ReadSecurityGroups":    to(sim.Read, (*call).readGroups),
	"ReadKeypairs":          to(sim.Read, (*call).readKeypairs),
	"ReadQuotas":            to(sim.Read, (*call).readQuotas),
	"ReadSubnets":           to(sim.Read, (*call).readSubnets),
	"ReadSubregions":        to(sim.Read, (*call).readSubregions),
	"ReadVmTypes":           to(sim.Read, (*call).readVMTypes),
	"CreateNic":             to(sim.OtherWrite, (*call).createNIC),
	"ReadNics":              to(sim.Read, (*call).readNICs),
	"UpdateNic":             to(sim.OtherWrite, (*call).updateNIC),
	"DeleteNic":             to(sim.OtherWrite, (*call).deleteNIC),
	"LinkNic":               to(sim.OtherWrite, (*call).linkNIC),
	"UnlinkNic":             to(sim.OtherWrite, (*call).unlinkNIC),
	"LinkPrivateIps":        to(sim.OtherWrite, (*call).linkPrivateIPs),
	"UnlinkPrivateIps":      to(sim.OtherWrite, (*call).unlinkPrivateIPs),
	"CreateVms":             to(sim.CreateVM, (*call).createVMs),
	"ReadVms":               to(sim.Read, (*call).readVMs),
	"ReadVmsState":          to(sim.Read, (*call).readVMsState),
	"UpdateVm":              to(sim.OtherWrite, (*call).updateVM),
	"DeleteVms":             to(sim.DeleteVM, (*call).deleteVMs),
	"StartVms":              to(sim.StartVM, (*call).startVMs),
	"StopVms":               to(sim.StopVM, (*call).stopVMs),
	"RebootVms":             to(sim.StopVM, (*call).rebootVMs),
	"ReadAdminPassword":     to(sim.Read, (*call).readAdminPassword),
	"ReadImages":            to(sim.Read, (*call).readImages),
	"CreateVolume":          to(sim.CreateDisk, (*call).createVolume),
	"ReadVolumes":           to(sim.Read, (*call).readVolumes),
	"UpdateVolume":          to(sim.ModifyDisk, (*call).updateVolume),
	"DeleteVolume":          to(sim.DeleteDisk, (*call).deleteVolume),
	"LinkVolume":            to(sim.AttachDisk, (*call).linkVolume),
	"UnlinkVolume":          to(sim.DetachDisk, (*call).unlinkVolume),
	"ReadVolumeUpdateTasks": to(sim.Read, (*call).readTasks),
	"CreateSnapshot":        to(sim.SaveDisk, (*call).createSnapshot),
	"ReadSnapshots":         to(sim.Read, (*call).readSnapshots),
	"DeleteSnapshot":        to(sim.OtherWrite, (*call).deleteSnapshot),
	"CreateTags":            to(sim.OtherWrite, (*call).createTags),
	"ReadTags":              to(sim.Read, (*call).readTags),
	"DeleteTags":            to(sim.OtherWrite, (*call).deleteTags),
}

// ServeHTTP answers a POST to /api/v1/<Call>.
func (c *Cloud) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequestSize))
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	name := strings.TrimPrefix(r.URL.Path, apiPath+"/")
	c.core.Serve(w, r, c.logEntry(name, body), func(w http.ResponseWriter, fault sim.Fault) {
		result, err := c.answer(r, &call{name: name, body: body, fault: fault})
		c.send(w, result, err)
	})
}

func (c *Cloud) answer(r *http.Request, call *call) (_ reply, err error) {
	route, ok := routes[call.name]
	if !ok {
		return nil, refuse(http.StatusNotFound, codeBadRequest, "InvalidAction", "There is no call %s.", r.URL.Path)
	}
	if r.Method != http.MethodPost {
		return nil, refuse(http.StatusMethodNotAllowed, codeBadMethod, "AccessDenied", "")
	}
	if call.account, err = c.authenticate(r, call.body); err != nil {
		return nil, err
	}
	switch {
	case route.kind.IsWrite() && time.Now().Before(c.busyUntil):
		return nil, refuse(http.StatusServiceUnavailable, codePlatformBusy, "AccessDenied", rateExceeded)
	case call.fault == sim.Throttle:
		return nil, refuse(http.StatusTooManyRequests, codeCallThrottled, "AccessDenied", rateExceeded)
	case c.limit.exceeded():
		return nil, refuse(http.StatusTooManyRequests, codeThrottled, "AccessDenied", rateExceeded)
	case call.fault == sim.Forbidden:
		return nil, refuse(http.StatusUnauthorized, codeNotAuthorized, "AccessDenied", "")
	case !strings.HasPrefix(r.Header.Get("Content-Type"), "application/json"):
		return nil, badRequest("The Content-Type must be application/json.")
	}
	return route.handle(call)
}

func (c *Cloud) send(w http.ResponseWriter, result reply, err error) {
	status := http.StatusOK
	if err != nil {
		refused, ok := errors.AsType[*refusal](err)
		if !ok {
			refused = &refusal{"2000", "InternalError", err.Error(), http.StatusInternalServerError}
		}
		status, result = refused.status, reply{"Errors": []*refusal{refused}}
	} else if result == nil {
		result = reply{}
	}
	c.replies++
	result["ResponseContext"] = reply{"RequestId": fmt.Sprintf("00000000-0000-4000-8000-%012x", c.replies)}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(result) // plain structs, into memory
}
