package api

import (
	"encoding/xml"
	"fmt"
	"slices"
	"testing"
)

func TestAnAccountsLimitsLieOverTheDefaults(t *testing.T) {
	const user = `<USER><ID>2</ID><VM_QUOTA>
	<VM><CPU>-1</CPU><CPU_USED>0.5</CPU_USED><MEMORY>-2</MEMORY><VMS>0</VMS><RUNNING_VMS>-1</RUNNING_VMS></VM>
	<VM><CLUSTER_IDS>1</CLUSTER_IDS><VMS>9</VMS></VM></VM_QUOTA>
	<DEFAULT_USER_QUOTAS><VM_QUOTA><VM><CPU>2.5</CPU><CPU_USED>0</CPU_USED><MEMORY>64</MEMORY></VM></VM_QUOTA>
	<DATASTORE_QUOTA><DATASTORE><ID>1</ID><IMAGES>3</IMAGES><SIZE>-2</SIZE></DATASTORE></DATASTORE_QUOTA>
	</DEFAULT_USER_QUOTAS></USER>`
	var a account
	if err := xml.Unmarshal([]byte(user), &a); err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, quota := range a.limits() {
		got = append(got, fmt.Sprint(quota))
	}
	slices.Sort(got)
	if want := []string{"{CPU  2.5 0.5}", "{IMAGES 1 3 0}", "{VMS  0 0}"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
