package api

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"

	osc "github.com/outscale/osc-sdk-go/v2"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/httpclient"
)

// Scope names the account and the region. For keys that may not ask which
// account is theirs, a fingerprint of the access key stands in.
func (c *Client) Scope(ctx context.Context) (string, error) {
	account, err := c.account.Get(ctx, struct{}{}, func() (string, error) {
		return c.readAccount(httpclient.Repeatable(ctx))
	})
	return account + " in " + c.region, err
}

func (c *Client) readAccount(ctx context.Context) (string, error) {
	request := osc.ReadAccountsRequest{}
	prepared := c.sdk.AccountApi.ReadAccounts(ctx).ReadAccountsRequest(request)
	reply, err := call(ctx, c, "ReadAccounts", prepared.Execute)
	if isForbidden(err) {
		sum := sha256.Sum256([]byte(c.accessKey))
		return fmt.Sprintf("the access key with fingerprint %x", sum[:6]), nil
	}
	if err != nil {
		return "", err
	}
	if accounts := reply.GetAccounts(); len(accounts) == 1 && accounts[0].GetAccountId() != "" {
		return "account " + accounts[0].GetAccountId(), nil
	}
	return "", errors.New("ReadAccounts: the reply does not name one account")
}

type groupKey struct{ net, name string }

// SecurityGroupID finds a security group of a Net by name. netID is empty for
// the groups outside any Net.
func (c *Client) SecurityGroupID(ctx context.Context, netID, name string) (string, error) {
	return c.groups.Get(ctx, groupKey{netID, name}, func() (string, error) {
		return c.findSecurityGroup(ctx, netID, name)
	})
}

func (c *Client) findSecurityGroup(ctx context.Context, netID, name string) (string, error) {
	filters := osc.FiltersSecurityGroup{SecurityGroupNames: &[]string{name}}
	groups, err := pages(ctx,
		func(ctx context.Context, page *string, size *int32) ([]osc.SecurityGroup, *string, error) {
			request := osc.ReadSecurityGroupsRequest{Filters: &filters, NextPageToken: page, ResultsPerPage: size}
			prepared := c.sdk.SecurityGroupApi.ReadSecurityGroups(ctx).ReadSecurityGroupsRequest(request)
			reply, err := call(ctx, c, "ReadSecurityGroups", prepared.Execute)
			return reply.GetSecurityGroups(), reply.NextPageToken, err
		})
	if err != nil {
		return "", err
	}
	for _, group := range groups {
		if group.GetNetId() == netID && group.GetSecurityGroupName() == name {
			return group.GetSecurityGroupId(), nil
		}
	}
	return "", fmt.Errorf("the cloud lists no security group named %q in the VM's network", name)
}
