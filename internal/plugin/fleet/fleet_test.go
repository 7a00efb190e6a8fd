package fleet_test

import (
	"context"
	"errors"
	"strconv"
	"testing"
	"testing/synctest"

	"github.com/multidisk/terraform-provider-multidisk/internal/plugin/fleet"
)

// account has the objects 0 to size-1, and counts what is asked of it.
type account struct {
	size                   int
	err                    error
	changed, hangs         bool
	pages, listed, singles int
}

func (a *account) page(ctx context.Context, cursor string, limit int) ([]int, string, error) {
	if a.pages++; a.hangs {
		<-ctx.Done()
		return nil, "", ctx.Err()
	}
	from, _ := strconv.Atoi(cursor)
	var objects []int
	for id := from; id < min(from+limit, a.size); id++ {
		objects = append(objects, id)
	}
	if a.listed += len(objects); from+limit >= a.size {
		return objects, "", a.err
	}
	return objects, strconv.Itoa(from + limit), a.err
}

// refresh reads n objects, in the order that suits the lists least.
func (a *account) refresh(t *testing.T, n int) {
	var refresh fleet.Refresh
	for id := a.size - 1; id >= a.size-n; id-- {
		refresh.Read(t.Context(), func(ctx context.Context) func() bool {
			if object, found := fleet.Find(ctx, a, strconv.Itoa(id), strconv.Itoa, a.page); !found {
				a.singles++
			} else if object != id {
				t.Fatalf("asked for %d and got %d", id, object)
			}
			return func() bool { return !a.changed }
		})
	}
}

func TestListsGrowWithTheRefresh(t *testing.T) {
	for _, c := range []struct{ size, refreshed, requests, listed int }{
		{10_000, 1, 1, 0},
		{10_000, 5, 5, 0},
		{10_000, 10, 12, 300},
		{200, 200, 8, 200},
		{2000, 2000, 60, 2000},
		{30_000, 30_000, 1200, 30_000},
	} {
		a := &account{size: c.size}
		if a.refresh(t, c.refreshed); a.pages+a.singles > c.requests || a.listed > c.listed {
			t.Errorf("%+v: got %+v", c, a)
		}
	}
}

func TestFailedListAnswersNothingAndIsNotRepeated(t *testing.T) {
	a := &account{size: 50, err: errors.New("403")}
	if a.refresh(t, 50); a.singles != 50 || a.pages != 1 {
		t.Errorf("got %+v", a)
	}
}

func TestAListThatHangsLeavesTimeToAskDirectly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := &account{size: 50, hangs: true}
		if a.refresh(t, 50); a.singles != 50 || a.pages != 1 {
			t.Errorf("got %+v", a)
		}
	})
}

func TestAChangeInAListIsReadDirectly(t *testing.T) {
	a := &account{size: 50, changed: true}
	if a.refresh(t, 50); a.singles != 50 {
		t.Errorf("got %+v", a)
	}
}

func TestNothingIsListedOutsideARefresh(t *testing.T) {
	a, ended := &account{size: 50}, (*fleet.Refresh)(nil)
	for range 50 {
		ended.Read(t.Context(), func(ctx context.Context) func() bool {
			if _, found := fleet.Find(ctx, a, "1", strconv.Itoa, a.page); found || a.pages > 0 {
				t.Fatalf("got %+v", a)
			}
			return nil
		})
	}
}

func TestAPollIsNotAnsweredFromAList(t *testing.T) {
	a, refresh := &account{size: 50}, &fleet.Refresh{}
	for range 10 {
		refresh.Read(t.Context(), func(ctx context.Context) func() bool {
			fleet.Find(ctx, a, "1", strconv.Itoa, a.page)
			if _, found := fleet.Find(ctx, a, "1", strconv.Itoa, a.page); found {
				t.Fatal("a second read of one object got the listed one")
			}
			return func() bool { return true }
		})
	}
}
