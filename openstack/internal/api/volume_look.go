package api

import (
	"context"
	"fmt"
	"maps"
	"slices"
)

// Look is how a volume is to show to its users. Whatever it leaves out stays as it is.
type Look struct {
	Name     string
	Metadata map[string]string
	// Without lists the keys of the metadata to remove.
	Without []string
}

// IsZero reports whether the look asks for nothing.
func (l Look) IsZero() bool { return l.Name == "" && len(l.Metadata)+len(l.Without) == 0 }

// lackedBy returns the part of the look that a volume does not have.
func (l Look) lackedBy(volume Volume) Look {
	if l.Name == volume.DisplayName() {
		l.Name = ""
	}
	l.Metadata = maps.Clone(l.Metadata)
	maps.DeleteFunc(l.Metadata, func(key, value string) bool {
		has, present := volume.Metadata[key]
		return present && has == value
	})
	l.Without = slices.DeleteFunc(slices.Clone(l.Without), func(key string) bool {
		_, present := volume.Metadata[key]
		return !present
	})
	return l
}

// SetLook gives a volume a look. It sends nothing for a part that is right already.
func (c *Client) SetLook(ctx context.Context, id string, wanted Look) error {
	if wanted.IsZero() {
		return nil
	}
	lacking := func() (Look, error) {
		volume, err := c.Volume(ctx, id)
		return wanted.lackedBy(volume), vanished(err, "volume "+id)
	}
	edits, err := lacking()
	if err != nil || edits.IsZero() {
		return err
	}
	if err := c.editLook(ctx, id, edits); err != nil {
		return vanished(err, "volume "+id)
	}
	switch edits, err = lacking(); {
	case err != nil || edits.IsZero():
		return err
	case edits.Name != "":
		return fmt.Errorf("volume %s does not show the name %q: %s", id, edits.Name, noReason)
	}
	keys := append(slices.Sorted(maps.Keys(edits.Metadata)), edits.Without...)
	return fmt.Errorf("volume %s does not show the metadata %q as it was set: %s", id, keys, noReason)
}

// editLook sets before it removes, so that a volume which trades its marker for a name always has one of them.
func (c *Client) editLook(ctx context.Context, id string, edits Look) error {
	if len(edits.Metadata) > 0 {
		if err := c.setMetadata(ctx, id, edits.Metadata); err != nil {
			return err
		}
	}
	for _, key := range edits.Without {
		if err := c.dropMetadata(ctx, id, key); err != nil {
			return err
		}
	}
	if edits.Name == "" {
		return nil
	}
	return c.putVolume(ctx, id, object{"name": edits.Name})
}

// ReplaceLook sets a volume's name and all its metadata in one call. [Client.SetLook] can confirm it.
func (c *Client) ReplaceLook(ctx context.Context, id, name string, metadata map[string]string) error {
	return vanished(c.putVolume(ctx, id, object{"name": name, "metadata": metadata}), "volume "+id)
}

// Annotate sets some keys of a volume's metadata, and removes those whose value is "".
func (c *Client) Annotate(ctx context.Context, id string, wanted map[string]string) error {
	look := Look{Metadata: map[string]string{}}
	for _, key := range slices.Sorted(maps.Keys(wanted)) {
		if wanted[key] == "" {
			look.Without = append(look.Without, key)
		} else {
			look.Metadata[key] = wanted[key]
		}
	}
	return c.SetLook(ctx, id, look)
}
