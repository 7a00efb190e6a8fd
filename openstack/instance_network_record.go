package openstack

import (
	"slices"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/attr"
	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/request"
)

const (
	networkRecordKey = request.KeyPrefix + "_network"
	networkIntentKey = request.KeyPrefix + "_network_plan"
)

// networkRecord is what a server's private state holds about its interfaces.
type networkRecord struct {
	// Asked lists the addresses that blocks asked for, which state does not tell from those that Neutron chose.
	Asked []string `json:"asked,omitempty"`
	// Attached holds what an update has attached. If that fails, it is read back from its prior state.
	Attached []attachedBlock `json:"attached,omitempty"`
	// Emptied says that the server has lost all its own interfaces, so that any which it shows are not its blocks'.
	Emptied bool `json:"emptied,omitempty"`
}

type attachedBlock struct {
	MAC       string `json:"mac"`
	NetworkID string `json:"network_id"`
	Network   string `json:"network"`
	Port      string `json:"port,omitempty"`
	Access    bool   `json:"access,omitempty"`
}

func networkRecordOf(req *request.Request) (record networkRecord) {
	req.Private.Load(networkRecordKey, &record)
	return record
}

func editNetworkRecord(req *request.Request, edit func(*networkRecord)) {
	record := networkRecordOf(req)
	edit(&record)
	if len(record.Asked)+len(record.Attached) == 0 && !record.Emptied {
		delete(req.Private, networkRecordKey)
		return
	}
	req.Private.Store(networkRecordKey, record)
}

func askedAddresses(config attr.Object) []string {
	var addresses []string
	for _, n := range interfacesOf(config) {
		for _, address := range n.asked() {
			addresses = append(addresses, address.String())
		}
	}
	return addresses
}

// wasAskedFor reports whether the block that a state's block came from named its port or its address.
func (r networkRecord) wasAskedFor(had networkBlock) bool {
	return had.port != "" || slices.Contains(r.Asked, had.IPv4) || slices.Contains(r.Asked, had.IPv6)
}

// networkIntent passes from a server's plan to its update, or to the plan of the server that replaces it.
type networkIntent struct {
	Server string `json:"server"`
	// Detach lists the interfaces to detach, and Unnamed those whose blocks name no port. Both go by MAC.
	Detach  []string `json:"detach,omitempty"`
	Unnamed []string `json:"unnamed,omitempty"`
}

func storeNetworkIntent(req *request.Request, detach []networkBlock) {
	intent := networkIntent{Server: req.Prior.String("id")}
	for _, n := range detach {
		intent.Detach = append(intent.Detach, n.MAC)
	}
	for _, n := range interfacesOf(req.Prior) {
		if n.port == "" {
			intent.Unnamed = append(intent.Unnamed, n.MAC)
		}
	}
	req.Private.Store(networkIntentKey, intent)
}

func networkIntentOf(req *request.Request) (intent networkIntent) {
	req.Private.Load(networkIntentKey, &intent)
	return intent
}
