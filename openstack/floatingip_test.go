package openstack_test

import (
	"fmt"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/stacksim"
)

const floating = ipType + ".ip"

func floatingIP(parts ...string) string { return hcl(floating, append(parts, `pool = "public"`)...) }

func shownIP(e *acctest.Env) acctest.Value {
	return call(e, "network", "GET", "v2.0/floatingips/"+id(e, floating), nil).Get("floatingip")
}

func portWithAddress(e *acctest.Env) (port, address string) {
	port = newPort(e)
	return port, call(e, "network", "GET", "v2.0/ports/"+port, nil).Get("port.fixed_ips.0.ip_address").String()
}

func TestOnlyAnAdministratorChoosesTheAddress(t *testing.T) {
	e, _ := simulated(t, stacksim.Options{})
	e.Write(floatingIP(`address = "203.0.113.77"`))
	e.Fails(apply, "floating_ip_address", "disallowed by policy")

	asAdmin(e)
	for _, step := range []struct{ address, action string }{{"203.0.113.77", "create"}, {"203.0.113.78", "replace"}} {
		expectActions(e, e.Converge(floatingIP(fmt.Sprintf("address = %q", step.address))), map[string]string{floating: step.action})
		expect(e, shownIP(e), map[string]string{"floating_ip_address": step.address})
	}
}

func TestFixedIPIsSentWithItsPort(t *testing.T) {
	for name, config := range map[string]func(target string) string{
		"floating IP": func(target string) string { return floatingIP(target) },
		"association": func(target string) string {
			return floatingIP() + hcl(associateType+".ip", "floating_ip = "+floating+".address", target)
		},
	} {
		t.Run(name, func(t *testing.T) {
			e, _ := simulated(t, stacksim.Options{})
			to := func(port, address string) string {
				return config(fmt.Sprintf("port_id = %q\nfixed_ip = %q", port, address))
			}
			first, firstAddress := portWithAddress(e)
			second, secondAddress := portWithAddress(e)
			// Neutron would choose the port's own address unasked, so only a refusal shows that it was asked.
			for _, step := range []struct{ port, wrong, right string }{{first, secondAddress, firstAddress}, {second, firstAddress, secondAddress}} {
				e.Write(to(step.port, step.wrong))
				e.Fails(apply, "does not have fixed ip "+step.wrong)
				e.Converge(to(step.port, step.right))
				expect(e, shownIP(e), map[string]string{"port_id": step.port, "fixed_ip_address": step.right})
			}
			e.Write(to(second, firstAddress))
			e.Fails(apply, "does not have fixed ip "+firstAddress)
		})
	}
}

func TestFixedIPWithoutAPortIsRefused(t *testing.T) {
	inProcess(t, stacksim.Options{}, func(w *world) {
		const refusal = "cannot be specified without a port_id"
		portless := floatingIP(`fixed_ip = "198.51.100.9"`)
		w.Fails(w.Plan(portless), "set port_id too")
		w.Converge(floatingIP())
		w.Fails(w.Apply(portless), refusal)
		w.EmptyPlan(floatingIP())
	})
}

func TestEmptyPortCountsAsNotSet(t *testing.T) {
	e, _ := simulated(t, stacksim.Options{})
	port, address := portWithAddress(e)
	e.Apply(floatingIP(fmt.Sprintf("port_id = %q\nfixed_ip = %q", port, address)))
	expectActions(e, e.Converge(floatingIP(`port_id = ""`)), map[string]string{})
	expect(e, shownIP(e), map[string]string{"port_id": port, "fixed_ip_address": address})
}
