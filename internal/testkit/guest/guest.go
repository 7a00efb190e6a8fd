// Package guest runs commands in the guests of scripts/lab, over their serial
// consoles, so that a test can judge by the bytes on a disk.
//
//	e := guest.NewEnv(t)
//	g := guest.Boot(e, config)
//	file := g.Write(volumeID)
//	e.Converge(edited)
//	g.Verify(file)
//
// A [File] names its volume, so any guest that has the volume can verify it.
package guest

import (
	"bufio"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/acctest"
)

// ConsoleVariable names the folder that has a console socket for each server. "scripts/lab env" sets it.
const ConsoleVariable = "MULTIDISK_CONSOLE_DIR"

const (
	// limit is generous, because an emulated guest on a busy host is slow.
	limit = 5 * time.Minute
	// pingInterval is how long a guest that may be booting has to answer.
	pingInterval = 2 * time.Second
)

// Guest is the running system of one server. Its methods end the test if they fail.
type Guest struct {
	t       *testing.T
	console net.Conn
	lines   *bufio.Reader
	bootID  string
}

// NewEnv starts a test on the lab, or skips it if no real OpenStack is chosen.
func NewEnv(t *testing.T) *acctest.Env {
	if os.Getenv(acctest.RealVariable) != acctest.OpenStack.Name {
		t.Skip("needs a real guest: run make testacc-guest")
	}
	if os.Getenv(ConsoleVariable) == "" {
		t.Fatalf(`%s is not set: run eval "$(LAB_MODE=guest scripts/lab env)"`, ConsoleVariable)
	}
	return acctest.New(t, acctest.OpenStack)
}

// Boot applies a configuration, and connects to its server, which must be at the cloud's Address.
func Boot(e *acctest.Env, config string) *Guest {
	e.Helper()
	e.Apply(config)
	return Connect(e.T, e.State(e.Cloud.Address()).Get("id").String())
}

// Connect waits until the guest of an active server answers. A console serves one
// Guest at a time, and a server that has been stopped needs a new one.
func Connect(t *testing.T, serverID string) *Guest {
	t.Helper()
	console, err := net.Dial("unix", filepath.Join(os.Getenv(ConsoleVariable), serverID))
	if err != nil {
		t.Fatalf("opening the console of server %s: %v", serverID, err)
	}
	t.Cleanup(func() { console.Close() })
	g := &Guest{t: t, console: console, lines: bufio.NewReader(console)}

	// A guest loses what it is sent while it boots.
	deadline := time.Now().Add(limit)
	_, err = g.exchange("true", pingInterval)
	for errors.Is(err, os.ErrDeadlineExceeded) && time.Now().Before(deadline) {
		_, err = g.exchange("true", pingInterval)
	}
	if err != nil {
		t.Fatalf("the guest of server %s does not answer: %v", serverID, err)
	}
	g.bootID = g.currentBootID()
	return g
}

// Run runs a shell script as root, and returns its trimmed output. Every command in it must succeed.
func (g *Guest) Run(script string) string {
	g.t.Helper()
	output, err := g.exchange(script, limit)
	if err != nil {
		g.t.Fatalf("in the guest: %v\n%s\n%s", err, script, output)
	}
	return output
}

// ExpectNoReboot checks that the kernel is the one that ran at Connect.
func (g *Guest) ExpectNoReboot() {
	g.t.Helper()
	if g.currentBootID() != g.bootID {
		g.t.Fatal("the guest has rebooted")
	}
}

func (g *Guest) currentBootID() string {
	g.t.Helper()
	return g.Run("cat /proc/sys/kernel/random/boot_id")
}

// exchange speaks the protocol of scripts/lab.d/guest/init.
func (g *Guest) exchange(script string, timeout time.Duration) (string, error) {
	if err := g.console.SetDeadline(time.Now().Add(timeout)); err != nil {
		return "", err
	}
	id := uuid.NewString()
	encoded := base64.StdEncoding.EncodeToString([]byte(script))
	if _, err := fmt.Fprintf(g.console, "\nrun %s %s\n", id, encoded); err != nil {
		return "", err
	}
	for {
		line, err := g.lines.ReadString('\n')
		if err != nil {
			return "", err
		}
		if reply, ours := strings.CutPrefix(line, "done "+id+" "); ours {
			return parseReply(reply)
		}
	}
}

func parseReply(reply string) (string, error) {
	status, encoded, _ := strings.Cut(strings.TrimSpace(reply), " ")
	output, err := base64.StdEncoding.DecodeString(encoded)
	if err == nil && status != "0" {
		err = fmt.Errorf("exit status %s", status)
	}
	return strings.TrimSpace(string(output)), err
}
