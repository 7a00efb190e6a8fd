package lifecycle

import (
	"fmt"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/inventory"
)

// Inventory connects to a cloud as a provider without a block for it would. It sends no request.
func (s *Server) Inventory(cloud, region string) (inventory.Inventory, error) {
	open := s.inventories[cloud]
	if open == nil {
		return nil, fmt.Errorf("this provider has no inventory of a cloud %q", cloud)
	}
	return open(region)
}

func (c Cloud[C]) registerInventory(s *Server) {
	if c.Inventory == nil {
		return
	}
	s.inventories[c.Name] = func(region string) (inventory.Inventory, error) {
		conn, err := c.connection(s.session.Load())
		if err != nil {
			return nil, err
		}
		return c.Inventory(conn, region), nil
	}
}
