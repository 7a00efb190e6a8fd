package acctest

import (
	"context"
	"crypto/tls"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/kolo/xmlrpc"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/wait"
)

const (
	onedMine          = -3 // the filter of a pool that lists the caller's own objects
	onedNotAuthorized = 512

	onedActive, onedDone, onedRunning = 3, 6, 3
	onedImageReady, onedImageError    = 1, 5
)

var errNotAuthorized = errors.New("not authorized")

// oned calls the OpenNebula that the environment names.
type oned struct {
	e                 *Env
	endpoint, session string
	http              *http.Client
}

func connectOned(e *Env) oned {
	for _, name := range []string{"OPENNEBULA_ENDPOINT", "OPENNEBULA_USERNAME", "OPENNEBULA_PASSWORD"} {
		if os.Getenv(name) == "" {
			e.Fatalf("set %s to run the tests on a real OpenNebula", name)
		}
	}
	insecure, _ := strconv.ParseBool(os.Getenv("OPENNEBULA_INSECURE")) // unset is false
	transport := &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: insecure}}
	return oned{
		e:        e,
		endpoint: os.Getenv("OPENNEBULA_ENDPOINT"),
		session:  os.Getenv("OPENNEBULA_USERNAME") + ":" + os.Getenv("OPENNEBULA_PASSWORD"),
		http:     &http.Client{Transport: transport, Timeout: time.Minute},
	}
}

func (o oned) call(method string, args ...any) (any, error) {
	request, err := xmlrpc.NewRequest(o.endpoint, method, append([]any{o.session}, args...))
	if err != nil {
		return nil, err
	}
	reply, err := o.http.Do(request)
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	if err != nil {
		return nil, err
	}
	var envelope []any
	err = xmlrpc.Response(body).Unmarshal(&envelope)
	switch {
	case err != nil || len(envelope) < 3:
		return nil, fmt.Errorf("%s: %s: %s", method, reply.Status, body)
	case envelope[0] == true:
		return envelope[1], nil
	case envelope[2] == int64(onedNotAuthorized):
		return nil, fmt.Errorf("%w: %v", errNotAuthorized, envelope[1])
	default:
		return nil, fmt.Errorf("%v", envelope[1])
	}
}

func (o oned) allocate(method string, args ...any) (int, error) {
	value, err := o.call(method, args...)
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(fmt.Sprint(value))
}

func (o oned) read(document any, method string, args ...any) error {
	value, err := o.call(method, args...)
	if err != nil {
		return err
	}
	return xml.Unmarshal(fmt.Append(nil, value), document)
}

func (o oned) until(what string, check func() (bool, error)) error {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	defer cancel()
	return wait.Until(ctx, what, func(context.Context) (bool, string, error) {
		done, err := check()
		return done, "not yet", err
	})
}

type onedVM struct {
	ID       int        `xml:"ID"`
	Name     string     `xml:"NAME"`
	State    int        `xml:"STATE"`
	LCMState int        `xml:"LCM_STATE"`
	Memory   string     `xml:"TEMPLATE>MEMORY"`
	Disks    []onedDisk `xml:"TEMPLATE>DISK"`
	Actions  []int      `xml:"HISTORY_RECORDS>HISTORY>ACTION"`
}

type onedDisk struct {
	ID         string `xml:"DISK_ID"`
	Image      string `xml:"IMAGE_ID"`
	Target     string `xml:"TARGET"`
	MiB        int64  `xml:"SIZE"`
	Cache      string `xml:"CACHE"`
	Persistent string `xml:"PERSISTENT"`
	Marker     string `xml:"MULTIDISK_KEY"`
	TestKey    string `xml:"TEST_KEY"`
}

func (vm onedVM) running() bool { return vm.State == onedActive && vm.LCMState == onedRunning }

func (vm onedVM) stops() (count int) {
	const undeploy, undeployHard, stop, suspend, poweroff, poweroffHard = 5, 6, 9, 10, 19, 20
	for _, action := range vm.Actions {
		if slices.Contains([]int{undeploy, undeployHard, stop, suspend, poweroff, poweroffHard}, action) {
			count++
		}
	}
	return count
}

func (o oned) vm(id int) (vm onedVM, err error) {
	err = o.read(&vm, "one.vm.info", id, false)
	return vm, err
}

func (o oned) untilVM(id int, ready func(onedVM) bool) error {
	return o.until(fmt.Sprint("VM ", id), func() (bool, error) {
		vm, err := o.vm(id)
		return err == nil && ready(vm), err
	})
}

type onedImage struct {
	ID        int    `xml:"ID"`
	Name      string `xml:"NAME"`
	State     int    `xml:"STATE"`
	MiB       int64  `xml:"SIZE"`
	Error     string `xml:"TEMPLATE>ERROR"`
	SavedVM   string `xml:"TEMPLATE>SAVED_VM_ID"`
	SavedDisk string `xml:"TEMPLATE>SAVED_DISK_ID"`
	KeepAs    string `xml:"TEMPLATE>MULTIDISK_DISK>KEEP_AS"`
	LastVM    string `xml:"TEMPLATE>MULTIDISK_DISK>LAST_VM"`
}

func (o oned) images() []onedImage {
	var pool struct {
		Images []onedImage `xml:"IMAGE"`
	}
	o.e.Must(o.read(&pool, "one.imagepool.info", onedMine, -1, -1))
	slices.Reverse(pool.Images)
	return pool.Images
}

// untilImageIdle waits until an image is written and no VM uses it.
func (o oned) untilImageIdle(id int) (image onedImage, err error) {
	err = o.until(fmt.Sprint("image ", id), func() (bool, error) {
		err := o.read(&image, "one.image.info", id, false)
		return image.State == onedImageReady || image.State == onedImageError, err
	})
	return image, err
}

func (o oned) deleteImage(id int) {
	_, err := o.untilImageIdle(id)
	if err == nil {
		_, err = o.call("one.image.delete", id)
	}
	if err != nil {
		o.e.Errorf("image %d is left behind: %v", id, err)
	}
}
