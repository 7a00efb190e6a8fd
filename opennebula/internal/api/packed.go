package api

import (
	"encoding/json"
	"encoding/xml"
	"strconv"
)

// packedVM is a VM in the form in which a run keeps it. A [VM] is hundreds of pointers, which each
// garbage collection would follow for every VM of a fleet. The collector does not look into bytes.
type packedVM struct {
	id   int
	text []byte
}

func (p packedVM) identity() string { return strconv.Itoa(p.id) }

// UnmarshalXML reads a VM from one of oned's documents.
func (p *packedVM) UnmarshalXML(decoder *xml.Decoder, start xml.StartElement) (err error) {
	var vm VM
	if err := decoder.DecodeElement(&vm, &start); err != nil {
		return err
	}
	p.id = vm.ID
	p.text, err = json.Marshal(vm)
	return err
}

func (p packedVM) unpack() (*VM, error) {
	var vm VM
	return &vm, json.Unmarshal(p.text, &vm)
}
