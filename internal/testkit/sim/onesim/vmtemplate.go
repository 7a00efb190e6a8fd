package onesim

import (
	"fmt"
	"strconv"
)

type vmTemplate struct {
	object
	body template
}

func findTemplate(c *Cloud, id int) (*vmTemplate, error) {
	if id < 0 || id >= len(c.templates) {
		return nil, missing("virtual machine template", id)
	}
	return c.templates[id], nil
}

func (c *Cloud) addTemplate(owner *user, name string, body template) *vmTemplate {
	t := &vmTemplate{c.newObject("TEMPLATE", len(c.templates), name, owner), body}
	c.templates = append(c.templates, t)
	return t
}

func (c *Cloud) templateAllocate(q *call) (any, error) {
	const prefix = "Error allocating a new virtual machine template. "
	body, err := parseTemplate(q.string(0))
	if err != nil {
		return nil, err
	}
	if name := q.user.setsRestricted(body, c.restrictedInVM); name != "" {
		return nil, q.user.denied("VM Template includes a restricted attribute %s.", name)
	}
	name := body.take("NAME")
	if err := checkName(name); err != nil {
		return nil, coded(codeAllocate, prefix, err)
	}
	if !body.storable() {
		return nil, refuse(codeAllocate, "%sError transforming the Template to XML.", prefix)
	}
	for _, other := range c.templates {
		if other.owner == q.user && other.name == name {
			return nil, refuse(codeAllocate, "%sNAME is already taken by TEMPLATE %d.", prefix, other.id)
		}
	}
	return c.addTemplate(q.user, name, body).id, nil
}

func (c *Cloud) writeTemplate(d *document, t *vmTemplate, body template) {
	d.element("VMTEMPLATE", func() {
		c.writeObject(d, &t.object)
		d.fields("REGTIME", t.created)
		d.template("TEMPLATE", body)
	})
}

func (c *Cloud) templateInfo(q *call, t *vmTemplate) (any, error) {
	body := t.body.clone()
	if extended := q.bool(1); extended {
		for id, disk := range body.vectors("DISK") {
			if img, err := c.imageOf(q.user, disk); err == nil {
				c.describeImage(disk, img)
				disk.setInt("DISK_ID", id)
			}
		}
	}
	d := document{decrypt: q.bool(2) && q.user.isAdmin()}
	c.writeTemplate(&d, t, body)
	return d.String(), nil
}

// templateInstantiate lets each attribute of the extra template replace all of
// the template's of that name: one DISK drops every disk.
func (c *Cloud) templateInstantiate(q *call, t *vmTemplate) (any, error) {
	if q.bool(4) {
		return nil, refuse(codeAction, "Persistent instantiation is not simulated")
	}
	extra, err := parseTemplate(q.string(3))
	if err != nil {
		return nil, err
	}
	body := t.body.merged(extra)
	if name := q.user.changesRestricted(t.body, body, c.restrictedInVM); name != "" {
		return nil, q.user.denied("User Template includes a restricted attribute %s.", name)
	}
	name := q.string(1)
	if name == "" {
		name = fmt.Sprintf("%s-%d", t.name, c.nextVM)
	}
	body.set("NAME", name)
	body.set("TEMPLATE_ID", strconv.Itoa(t.id))
	v, err := c.createVM(q, body, q.bool(2))
	if err != nil {
		return nil, coded(codeAllocate, "Error allocating a new virtual machine template. ", err)
	}
	return v.id, nil
}
