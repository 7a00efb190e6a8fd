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

// SecurityGroupID is [Client.FindNamedGroup] for an apply.
func (c *Client) SecurityGroupID(ctx context.Context, netID, name string) (string, error) {
	group, err := c.FindNamedGroup(ctx, netID, name)
	switch {
	case errors.Is(err, ErrAbsent):
		err = fmt.Errorf("the cloud lists no security group named %q in the VM's network", name)
	case errors.Is(err, ErrForbidden):
		err = fmt.Errorf("finding the security group %q needs the right to call ReadSecurityGroups", name)
	}
	return group.GetSecurityGroupId(), err
}
