package api

import (
	"context"
	"errors"
)

// AllVMs lists, whole and by id, the VMs that the caller may see and that are not done.
func (c *Client) AllVMs(ctx context.Context) (map[int]*VM, error) {
	return allPages(func(vm *VM) int { return vm.ID }, func(offset int) ([]VM, error) {
		return vmPage[VM](ctx, c, offset, maxPage)
	})
}

// AllImages lists, by id, the images that the caller may see.
func (c *Client) AllImages(ctx context.Context) (map[int]*Image, error) {
	return allPages(func(image *Image) int { return image.ID }, func(offset int) ([]Image, error) {
		return c.imagePool(ctx, Anyone, offset, -maxPage)
	})
}

func allPages[T any](id func(*T) int, page func(offset int) ([]T, error)) (map[int]*T, error) {
	all := map[int]*T{}
	for offset := 0; ; offset += maxPage {
		objects, err := page(offset)
		before := len(all)
		for i := range objects {
			all[id(&objects[i])] = &objects[i]
		}
		if err != nil || len(objects) < maxPage {
			return all, err
		}
		if len(all) == before {
			return nil, errors.New("oned's list goes round in circles")
		}
	}
}
