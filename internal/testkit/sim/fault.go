package sim

import "slices"

// Fault is a way for one request to go wrong.
type Fault string

// The faults.
const (
	NoFault Fault = ""
	// ServerError answers 500 and does no work.
	ServerError Fault = "server error"
	// Throttle answers as the cloud does when it throttles, and does no work.
	Throttle Fault = "throttle"
	// Forbidden answers as the cloud does to a caller without the right.
	Forbidden Fault = "forbidden"
	// LostReply does the work and closes the connection.
	LostReply Fault = "lost reply"
	// Hang does the work and sends nothing until the client gives up.
	Hang Fault = "hang"
	// Garble does the work and sends the first half of the body.
	Garble Fault = "garbled reply"
	// EmptyList makes a list call answer that there is nothing.
	EmptyList Fault = "empty list"
	// WorkFails accepts the call. Its asynchronous work then fails and is
	// rolled back, with a reason wherever the cloud would give one.
	WorkFails Fault = "work fails"
	// WorkVanishes is WorkFails with as little trace as the cloud may leave.
	WorkVanishes Fault = "work vanishes"
)

// FailureText is the reason for WorkFails where a cloud repeats a driver's words.
const FailureText = "injected storage failure"

// Rule injects a fault into requests.
type Rule struct {
	Fault Fault
	// Match selects requests; nil selects all. It runs under the core's lock.
	Match func(Request) bool
	// Skip lets that many selected requests pass first.
	Skip int
	// Times limits how often the fault strikes; 0 is without limit.
	Times int
}

// Inject adds a rule. The first rule that strikes a request decides its fault.
func (c *Core) Inject(rule Rule) { c.Do(func() { c.rules = append(c.rules, &rule) }) }

// Heal removes all rules.
func (c *Core) Heal() { c.Do(func() { c.rules = nil }) }

func (c *Core) faultFor(request Request) Fault {
	for i, rule := range c.rules {
		if rule.Match != nil && !rule.Match(request) {
			continue
		}
		if rule.Skip > 0 {
			rule.Skip--
			continue
		}
		if rule.Times == 1 {
			c.rules = slices.Delete(c.rules, i, i+1)
		} else if rule.Times > 1 {
			rule.Times--
		}
		return rule.Fault
	}
	return NoFault
}
