package oscsim

import (
	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
	osc "github.com/outscale/osc-sdk-go/v2"
)

func (c *call) readAccounts(osc.ReadAccountsRequest) (reply, error) {
	if c.fault == sim.EmptyList {
		return reply{"Accounts": []osc.Account{}}, nil
	}
	return reply{"Accounts": []osc.Account{{AccountId: &c.id}}}, nil
}

func (c *call) readGroups(osc.ReadSecurityGroupsRequest) (reply, error) {
	return list(c, "SecurityGroups", candidates(c, "SecurityGroupIds", c.groups), func(id string) (view osc.SecurityGroup, ok bool) {
		g, ok := c.groups[id]
		if !ok {
			return view, false
		}
		view = osc.SecurityGroup{AccountId: &c.id, SecurityGroupId: &g.SecurityGroupId, SecurityGroupName: &g.SecurityGroupName}
		if g.net != "" {
			view.NetId = &g.net
		}
		return view, true
	}, filters[osc.SecurityGroup]{
		"NetIds":             func(g osc.SecurityGroup) []string { return one(g.GetNetId()) },
		"SecurityGroupIds":   func(g osc.SecurityGroup) []string { return one(g.GetSecurityGroupId()) },
		"SecurityGroupNames": func(g osc.SecurityGroup) []string { return one(g.GetSecurityGroupName()) },
	})
}

// RotateKeys gives the main account another pair of keys, which Env then returns.
func (c *Cloud) RotateKeys() {
	c.core.Do(func() {
		c.main.accessKey, c.main.secretKey = c.newID("ROTATEDKEY"), c.newID("ROTATEDSECRET")
	})
}
