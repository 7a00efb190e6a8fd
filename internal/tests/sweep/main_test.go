package sweep_test

import (
	"os"
	"runtime/debug"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
)

var soak = os.Getenv("MULTIDISK_SOAK") != ""

func TestMain(m *testing.M) {
	debug.SetGCPercent(800)
	acctest.InProcess(m)
}
