// Command findterraform prints the path of terraform or tofu. If PATH has
// neither, it first installs the pinned Terraform under .tools.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/tfcli"
)

func main() {
	log.SetFlags(0)
	path, err := tfcli.Ensure(context.Background(), ".tools")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(path)
}
