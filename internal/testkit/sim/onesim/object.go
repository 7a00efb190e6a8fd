package onesim

import (
	"strings"
)

// object is what VMs, images and templates have in common.
type object struct {
	class   string // as authorization errors name it
	id      int
	name    string
	owner   *user
	group   int
	mode    [9]int // use, manage and admin, for owner, group and others
	lock    objectLock
	created int64
}

const otherUse = 6

type objectLock struct {
	level int // the least right that it bars; 0 when unlocked
	owner int
	time  int64
}

type owned interface{ base() *object }

func (o *object) base() *object { return o }

func (c *Cloud) newObject(class string, id int, name string, owner *user) object {
	return object{
		class: class, id: id, name: name, owner: owner, group: owner.group,
		mode: [9]int{1, 1}, created: c.core.Now().Unix(),
	}
}

// right is what a method needs on an object.
type right struct {
	name        string
	level       int
	ignoresLock bool
}

var (
	inspect    = right{"USE", 1, true}
	use        = right{"USE", 1, false}
	relock     = right{"MANAGE", 2, true}
	manage     = right{"MANAGE", 2, false}
	administer = right{"ADMIN", 3, false}
)

func (u *user) authorize(need right, o *object) error {
	locked := !need.ignoresLock && o.lock.level != 0 && need.level >= o.lock.level
	if u.isAdmin() {
		if locked {
			return u.denied("%s is locked. [%d].", o.class, o.id)
		}
		return nil
	}
	column := need.level - 1
	allowed := o.owner == u && o.mode[column] == 1 || o.group == u.group && o.mode[3+column] == 1 || o.mode[6+column] == 1
	if locked || !allowed {
		return u.denied("Not authorized to perform %s %s [%d].", need.name, o.class, o.id)
	}
	return nil
}

func checkName(name string) error {
	if name == "" {
		return invalid("Invalid NAME, it cannot be empty")
	}
	if at := strings.IndexAny(name, `&|:\";/'#{}$<>`); at >= 0 {
		return invalid("Invalid NAME, char '%c' is not allowed", name[at])
	}
	if len(name) > 128 {
		return invalid("Invalid NAME, max length is 128 chars")
	}
	return nil
}

func chmod[T owned](_ *Cloud, q *call, target T) (any, error) {
	o := target.base()
	mode := o.mode
	for i := range mode {
		switch value := q.int(1 + i); {
		case value == -1 || value == mode[i]:
		case value != 0 && value != 1:
			return nil, refuse(codeInternal, "Error updating permissions. New permission values must be -1, 0 or 1")
		default:
			if i%3 == 2 {
				if err := q.user.authorize(administer, o); err != nil {
					return nil, err
				}
			}
			mode[i] = value
		}
	}
	o.mode = mode
	return o.id, nil
}

func chown[T owned](c *Cloud, q *call, target T) (any, error) {
	o := target.base()
	owner, group := o.owner, o.group
	if id := q.int(1); id >= 0 {
		var err error
		if owner, err = c.findUser(q.user, id); err != nil {
			return nil, err
		}
	}
	if id := q.int(2); id >= 0 {
		if err := c.checkGroup(q.user, id); err != nil {
			return nil, err
		}
		group = id
	}
	o.owner, o.group = owner, group
	return o.id, nil
}

func lock[T owned](c *Cloud, q *call, target T) (any, error) {
	o, level := target.base(), q.int(1)
	switch {
	case level < 1 || level > 4:
		return nil, refuse(codeAction, "Wrong lock level specified")
	case q.bool(2) && o.lock.level != 0:
		return nil, refuse(codeAction, "%d", o.lock.time)
	case level == 4: // ALL is another name for USE
		level = use.level
	}
	o.lock = objectLock{level, q.user.id, c.core.Now().Unix()}
	return o.id, nil
}

func unlock[T owned](_ *Cloud, q *call, target T) (any, error) {
	o := target.base()
	if o.lock.level != 0 && o.lock.owner != q.user.id && !q.user.isAdmin() {
		return nil, refuse(codeAction, "Cannot unlock: Lock is owned by another user")
	}
	o.lock = objectLock{}
	return o.id, nil
}

// updated returns a template after an update call, which replaces it or merges
// into it. One that oned cannot store is dropped, and the call still succeeds.
func updated(q *call, old template, restricted func(name, key string) bool) (template, error) {
	mode := q.int(2)
	if mode != 0 && mode != 1 {
		return old, refuse(codeAPI, "Wrong update type")
	}
	t, err := parseTemplate(q.string(1))
	if err != nil {
		return old, refuse(codeAction, "%v", err)
	}
	if mode == 1 {
		t = old.merged(t)
	}
	if name := q.user.changesRestricted(old, t, restricted); name != "" {
		return old, refuse(codeAction, "Tried to change restricted attribute: %s", name)
	}
	if !t.storable() {
		return old, nil
	}
	return t, nil
}
