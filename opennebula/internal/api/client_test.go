package api

import (
	"bytes"
	"errors"
	"fmt"
	"html"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim/onesim"
)

func clientOf(t *testing.T, handler http.Handler) *Client {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	client, err := New(Config{Endpoint: server.URL + "/RPC2", Username: onesim.AdminName, Password: onesim.AdminPassword})
	must(t, err)
	return client
}

func must(t interface{ Fatal(...any) }, err error) {
	if err != nil {
		t.Fatal(err)
	}
}

func answering(document string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, "<methodResponse><params><param><value><array><data><value><boolean>1</boolean></value>"+
			"<value><string>%s</string></value><value><i4>0</i4></value></data></array></value></param></params></methodResponse>", html.EscapeString(document))
	})
}

func TestAnAnswerMustBeTheVMThatWasAskedFor(t *testing.T) {
	for name, document := range map[string]string{
		"another VM":  "<VM><ID>1</ID><STIME>1</STIME><TEMPLATE><CPU>1</CPU></TEMPLATE></VM>",
		"an image":    "<IMAGE><ID>0</ID><STIME>1</STIME><TEMPLATE><CPU>1</CPU></TEMPLATE></IMAGE>",
		"no template": "<VM><ID>0</ID><STIME>1</STIME></VM>",
		"cut short":   "<VM><ID>0</ID><STIME>1</STIME><TEMPLATE><CPU>1</CPU>",
		"nothing":     "",
	} {
		if vm, err := clientOf(t, answering(document)).VM(t.Context(), 0); err == nil || NotFound(err) {
			t.Errorf("%s: got %+v and %v, want an error other than not found", name, vm, err)
		}
	}
}

func TestNoErrorRepeatsASecret(t *testing.T) {
	echo := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // an error leaves less to repeat
		http.Error(w, "cannot forward "+string(body), http.StatusBadGateway)
	})
	for reason, handler := range map[string]http.Handler{"502": echo, "$ variables": onesim.New(onesim.Options{})} {
		_, err := clientOf(t, handler).AllocateVM(t.Context(), Template{
			{Name: "CONTEXT", Vector: Vector{"PASSWORD": "hunter2", "A": "$"}}, {Name: "CPU", Value: "1"}, {Name: "MEMORY", Value: "1"},
		}, true)
		if text := fmt.Sprint(err); !strings.Contains(text, reason) || strings.Contains(text, "hunter2") || strings.Contains(text, onesim.AdminPassword) {
			t.Errorf("got %q, want %q and no secret", text, reason)
		}
	}
}

func TestADiskThatIsStillGrowingHasItsOldSize(t *testing.T) {
	if got := (Disk{Vector{"SIZE": "20", "SIZE_PREV": "10", "RESIZE": "YES"}}).MiB(); got != 10 {
		t.Fatalf("got %d MiB, want 10", got)
	}
}

func TestAnyStorableTextArrivesAndAddsNoAttribute(t *testing.T) {
	client := clientOf(t, onesim.New(onesim.Options{}))
	id, err := client.AllocateVM(t.Context(), Template{{Name: "CPU", Value: "1"}, {Name: "MEMORY", Value: "1"}}, true)
	must(t, err)
	pieces := strings.Split("\"|\\|\\\"|\n|\r\n|\t| |$|$NAME|#|,|=|[|]|]]|>|<|&|é|雲|X=\"1\"|</A>|\x01", "|")
	random := rand.New(rand.NewPCG(1, 2))
	text := func() (value string) {
		for range 1 + random.IntN(5) {
			value += pieces[random.IntN(len(pieces))]
		}
		return value
	}
	for range 300 {
		a, b, c := text(), text(), text()
		err := client.VMHandle(id).Update(t.Context(), Template{{Name: "A", Value: a}, {Name: "V", Vector: Vector{"B": b, "C": c}}}, false)
		if storable := errors.Join(CheckValue(a), CheckValue(b), CheckValue(c)) == nil; storable != (err == nil) {
			t.Fatalf("%q %q %q: storable is %t, and the error is %v", a, b, c, storable, err)
		} else if !storable {
			continue
		}
		vm, err := client.VM(t.Context(), id)
		must(t, err)
		if got, v := vm.UserTemplate, vm.UserTemplate.Vector("V"); len(got) != 2 || len(v) != 2 || !SameText(got.Get("A"), a) || !SameText(v["B"], b) || !SameText(v["C"], c) {
			t.Fatalf("sent %q %q %q, got %q", a, b, c, got)
		}
	}
}

func TestStatesHaveOnedsNames(t *testing.T) {
	for _, s := range []onesim.State{onesim.Pending, onesim.Undeployed, onesim.Running, onesim.Unknown, onesim.BootFailure, onesim.PrologFailure, onesim.Backup} {
		lasting := s != onesim.Pending && s != onesim.Backup
		if got := State(s); got.String() != s.String() || got.Stable() != lasting {
			t.Errorf("got %s, lasting %t; want %s, lasting %t", got, got.Stable(), s, lasting)
		}
	}
}

func FuzzParseReply(f *testing.F) {
	f.Add([]byte("<value><array><data><value><boolean>0</boolean></value><value><string>no</string></value><value><i4>1024</i4></value></data></array></value>"))
	f.Add([]byte("<fault><value><struct><member><name>faultCode</name><value><i4>-506</i4></value></member></struct></value></fault>"))
	f.Fuzz(func(t *testing.T, body []byte) {
		if _, err := parseReply("one.vm.info", body); NotFound(err) && !bytes.Contains(body, []byte("1024")) && !bytes.Contains(body, []byte("&#")) {
			t.Fatalf("%q passed for not found", body)
		}
	})
}
