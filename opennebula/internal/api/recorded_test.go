package api

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/kolo/xmlrpc"
)

// capture returns the text of each element of that name, found without an XML parser.
func capture(document, name string) (texts []string) {
	for _, match := range regexp.MustCompile(`<`+name+`>(?:<!\[CDATA\[)?([^<\]]*)`).FindAllStringSubmatch(document, -1) {
		texts = append(texts, match[1])
	}
	return texts
}

func TestEveryRecordedAnswerIsUnderstood(t *testing.T) {
	files, err := filepath.Glob("../../../internal/testkit/sim/onesim/testdata/wire/*.jsonl")
	must(t, err)
	var answer atomic.Value
	client := clientOf(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, answer.Load()) }))
	calls := 0
	for _, file := range files {
		recording, err := os.ReadFile(file)
		must(t, err)
		for i, line := range slices.Collect(bytes.Lines(recording)) {
			var call struct{ Method, Response string }
			must(t, json.Unmarshal(line, &call))
			answer.Store(call.Response)
			if got, want := understand(t.Context(), client, call.Method, html.UnescapeString(call.Response)); got != want {
				t.Errorf("%s:%d, %s: got %s, want %s", filepath.Base(file), i+1, call.Method, got, want)
			}
			calls++
		}
	}
	if t.Logf("%d answers in %d recordings", calls, len(files)); calls == 0 {
		t.Fatal("there are no recordings")
	}
}

// understand makes a call, and returns what the client makes of the answer and what its text says.
func understand(ctx context.Context, client *Client, method, text string) (got, want string) {
	numbers, ids := capture(text, "i4"), capture(text, "ID")
	first := func(name string) string { return capture(text, name)[0] }
	switch {
	case strings.Contains(text, "<fault>"):
		var fault xmlrpc.FaultError
		_, err := client.call(ctx, method)
		return fmt.Sprint(errors.As(err, &fault), fault.Code), "true " + numbers[0]
	case first("boolean") == "0":
		refusal := &Error{}
		_, err := client.call(ctx, method)
		errors.As(err, &refusal)
		return fmt.Sprint(refusal.Code, strings.HasPrefix(refusal.Message, "[one."), strings.Contains(refusal.Message, "@^_^@"), WrongState(err)),
			fmt.Sprint(number(numbers[0]), true, false, regexp.MustCompile(`wrong state|(available for|be updated in) state`).MatchString(text))
	case method == "one.vm.info":
		vm, err := client.VM(ctx, number(ids[0]))
		if err != nil {
			return err.Error(), "a VM"
		}
		if plain, err := read[VM](ctx, client, method); err != nil || !reflect.DeepEqual(vm, plain) {
			return fmt.Sprintf("%+v after packing", vm), fmt.Sprintf("%+v (%v)", plain, err)
		}
		got = fmt.Sprint(vm.Name, vm.Major, vm.LCM, vm.Created, vm.Lock > 0, vm.Permissions[:1], strings.Contains(vm.State().String(), " "))
		want = fmt.Sprint(first("NAME"), number(first("STATE")), number(first("LCM_STATE")), first("STIME"), strings.Contains(text, "<LOCK>"), Permissions("6"), false)
		for _, disk := range vm.Disks() {
			got += fmt.Sprint(disk.ID(), disk.MiB(), disk.Vector["TARGET"])
		}
		system, _, _ := strings.Cut(text, "<USER_TEMPLATE")
		for _, disk := range strings.Split(system, "<DISK>")[1:] {
			disk, _, _ = strings.Cut(disk, "</DISK>")
			size := append(capture(disk, "SIZE_PREV"), capture(disk, "SIZE")...)[0]
			want += fmt.Sprint(number(capture(disk, "DISK_ID")[0]), number(size), capture(disk, "TARGET")[0])
		}
		return got, want
	case method == "one.image.info":
		image, err := client.Image(ctx, number(ids[0]))
		if err != nil {
			return err.Error(), "an image"
		}
		return fmt.Sprintf("%s %d %d %t %s", image.Name, image.MiB, image.State, image.Persistent, image.Format),
			fmt.Sprintf("%s %s %s %t %s", first("NAME"), first("SIZE"), first("STATE"), first("PERSISTENT") == "1", first("FORMAT"))
	case method == "one.template.info":
		template, err := client.VMTemplate(ctx, number(ids[0]))
		return fmt.Sprint(len(template.Vectors("DISK")), err), fmt.Sprint(strings.Count(text, "<DISK>"), nil)
	case strings.HasPrefix(method, "one.vmpool."):
		vms, err := listVMs[VM](ctx, client, method)
		return fmt.Sprint(len(vms), err), fmt.Sprint(strings.Count(text, "<VM><ID>"), nil)
	case method == "one.imagepool.info":
		images, err := client.Images(ctx, Anyone)
		return fmt.Sprint(len(images), err), fmt.Sprint(strings.Count(text, "<IMAGE><ID>"), nil)
	case method == "one.grouppool.info":
		groups, err := client.Groups(ctx)
		return fmt.Sprint(len(groups), err), fmt.Sprint(strings.Count(text, "<GROUP><ID>"), nil)
	case len(numbers) == 2:
		id, err := client.create(ctx, method)
		return fmt.Sprint(id, err), numbers[0] + " <nil>"
	default:
		value, err := client.call(ctx, method)
		document, _ := value.(string)
		return fmt.Sprint(document != "" && strings.Contains(text, document), err), "true <nil>"
	}
}
