package faults_test

import (
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/httpclient"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/minitf"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

// No read has shown such a VM's disks, so none of them is news to its delete.
func TestAVMWhoseCreateTimedOutCanBeDestroyed(t *testing.T) {
	onEachCloud(t, func(w *world) {
		w.sim.Core().SetPace(time.Minute, sim.CreateVM)
		impatient := acctest.VM{Disks: acctest.Sizes(3), Extra: "timeouts {\ncreate = \"10s\"\n}"}
		if result := w.apply(w.Context(), w.cloud.Config("db", impatient)); len(result.Errors) == 0 || len(w.state) == 0 {
			w.fail("want a failed create whose VM is in state")
		}
		destroy := minitf.Save(w.online(w.Context()), w.state, "", "")
		w.sim.Core().Settle()
		if result := destroy.Apply(w.online(w.Context()), 1); len(result.Errors) > 0 {
			w.fail("the destroy fails: %q", result.Errors)
		}
		if w.sim.Core().Settle(); len(w.sim.VMs()) > 0 || len(w.sim.Disks()) > 0 {
			w.fail("the cloud still has %+v", w.sim.VMs())
		}
	})
}

// A build that ends just after the delete was accepted clears the server's task, although Nova goes on to delete it.
func TestAServerIsDeletedJustAsItsBuildEnds(t *testing.T) {
	onCloud(t, acctest.OpenStack, func(w *world) {
		w.sim.Core().SetPace(time.Minute, sim.CreateVM)
		w.apply(w.Context(), w.cloud.Config("db", acctest.VM{Extra: "timeouts {\ncreate = \"10s\"\n}"}))
		cleared := false
		racing := http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
			reply := httptest.NewRecorder()
			w.sim.ServeHTTP(reply, r)
			body := reply.Body.String()
			if !cleared && strings.Contains(body, `task_state":"deleting"`) {
				cleared, body = true, strings.Replace(body, `task_state":"deleting"`, `task_state":null`, 1)
			}
			maps.Copy(out.Header(), reply.Header())
			out.WriteHeader(reply.Code)
			_, _ = io.WriteString(out, body)
		})
		result := minitf.Apply(httpclient.WithNetwork(w.Context(), sim.Network{Handler: racing}), w.state, "", "")
		if !cleared || len(result.Errors) > 0 || len(w.sim.VMs()) > 0 {
			w.fail("the task was cleared: %t; the destroy gives %q, and leaves %+v", cleared, result.Errors, w.sim.VMs())
		}
	})
}
