package oscsim

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
)

// Codes that were recorded, that the API's error reference lists, or that Outscale's own clients act on.
const (
	codeBadSignature    = 1
	codeBadMethod       = 2
	codeNotAuthorized   = 5
	codePlatformBusy    = 6
	codeUnknownAuthType = 12
	codeLocked          = 13
	codeThrottled       = 24
	codeCallThrottled   = 25
	codeBadDevice       = 4019
	codeBadIops         = 4029
	codeBadSnapshotID   = 4061
	codeBadSize         = 4078
	codeMalformedFilter = 4104
	codeMalformedID     = 4105
	codeExpiredPage     = 4116
	codeBadPage         = 4117
	codeBadAccessKey    = 4120
	codeTooSmall        = 4125
	codeIopsRatio       = 4202
	codeSnapshotSize    = 4203
	codeVolumeCreating  = 6007
	codeVMPending       = 9039
	codeVolumeQuota     = 10018
	codeSnapshotQuota   = 10026
)

// Refusals of which only the range of the code is known, as Outscale's SDK sorts them. Each has
// the last code of its range, so that a client can act on the range and cannot depend on a guess.
const (
	codeBadRequest = 3999
	codeBadValue   = 4999
	codeNoResource = 5999
	codeWrongState = 6999
	codeMissing    = 7999
	codeConflict   = 9999
	codeLimit      = 10999
)

// resourceKind describes the objects whose ids have one prefix.
type resourceKind struct {
	parameter string // its name in messages
	tagType   string
	notFound  int
}

// The codes were recorded, except for that of a task.
var resourceKinds = map[string]resourceKind{
	"i":          {"VmId", "vm", 5063},
	"vol":        {"VolumeId", "volume", 5064},
	"snap":       {"SnapshotId", "snapshot", 5054},
	"ami":        {"ImageId", "image", 5023},
	"vol-update": {"TaskId", "task", codeNoResource},
	"eni":        {"NicId", "nic", 5036},
	"sg":         {"SecurityGroupId", "security-group", 5020},
	"subnet":     {"SubnetId", "subnet", 5057},
	"vpc":        {"NetId", "net", 5065},
}

var keypairKind = resourceKind{parameter: "KeypairName", notFound: 5071}

// refusal is one entry of the API's error envelope.
type refusal struct {
	Code, Type, Details string
	status              int
}

func (r *refusal) Error() string { return fmt.Sprintf("%s (%s): %s", r.Type, r.Code, r.Details) }

func refuse(status, code int, kind, format string, args ...any) error {
	return &refusal{fmt.Sprint(code), kind, fmt.Sprintf(format, args...), status}
}

func invalid(code int, format string, args ...any) error {
	return refuse(http.StatusBadRequest, code, "InvalidParameterValue", format, args...)
}

func missing(parameter string) error {
	return refuse(http.StatusBadRequest, codeMissing, "MissingParameter", "The parameter '%s' is required.", parameter)
}

func wrongState(code int, id, state string) error {
	kind := "InvalidState"
	if code > codeWrongState {
		kind = "ResourceConflict"
	}
	return refuse(http.StatusConflict, code, kind, "The resource '%s' is %s.", id, state)
}

func conflict(format string, args ...any) error {
	return refuse(http.StatusConflict, codeConflict, "ResourceConflict", format, args...)
}

func tooMany(code int, what string) error {
	return refuse(http.StatusBadRequest, code, "TooManyResources (QuotaExceeded)", "The limit on %s is reached.", what)
}

func (k resourceKind) absent(id string) error {
	return refuse(http.StatusBadRequest, k.notFound, "InvalidResource", "The %s '%s' doesn't exist.", k.parameter, id)
}

var idPattern = regexp.MustCompile(`^[a-z-]+-[0-9a-f]{8}$`)

// prefixOf returns the prefix of a well-formed id, and "" for anything else.
func prefixOf(id string) string {
	if !idPattern.MatchString(id) {
		return ""
	}
	return id[:strings.LastIndex(id, "-")]
}

func malformed(code int, id string) error { return invalid(code, "The ID '%s' is malformed.", id) }

// find looks up an object that a call names.
func find[T any](objects map[string]*T, prefix, id string) (*T, error) {
	if prefixOf(id) != prefix {
		return nil, malformed(codeMalformedID, id)
	}
	object, ok := objects[id]
	if !ok {
		return nil, resourceKinds[prefix].absent(id)
	}
	return object, nil
}
