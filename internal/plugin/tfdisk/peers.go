package tfdisk

import (
	"sync"
	"time"
)

// quietLimit is how long a VM waits for another's disk after all other work of the apply has ended.
// It covers the gap in which Terraform starts the next resource.
const quietLimit = 15 * time.Second

// Peers is what the resources of one Terraform run know of each other. The zero value is ready to use.
type Peers struct {
	mu sync.Mutex
	// claims holds the resource that asks for each name.
	claims map[claim]claimant
	labels map[[2]string]Labels // by cloud and VM
	// created holds the blocks of the VMs that this apply makes with a keep_as, by the VM's type and name.
	created map[string][][]outline
	// working counts the operations that are under way and not waiting for another.
	working  int
	lastWork time.Time
}

type claim struct{ kind, scope, name string }

// claimant is a resource that asks for a name, or else drops it from a disk that it goes on using.
type claimant struct {
	title string
	drops bool
}

// claim records that a resource asks for a name, and returns the one that did so before, if any.
func (p *Peers) claim(c claim, by claimant) (earlier claimant, taken bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if earlier, taken = p.claims[c]; taken {
		return earlier, true
	}
	if p.claims == nil {
		p.claims = map[claim]claimant{}
	}
	p.claims[c] = by
	return claimant{}, false
}

func (p *Peers) addCreated(title string, blocks []outline) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.created == nil {
		p.created = map[string][][]outline{}
	}
	p.created[title] = append(p.created[title], blocks)
}

func (p *Peers) createdAs(title string) [][]outline {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.created[title]
}

// Work counts an operation as under way until done is called.
func (p *Peers) Work() (done func()) {
	p.count(1)
	return func() { p.count(-1) }
}

// pause counts an operation as waiting for the others until resume is called.
func (p *Peers) pause() (resume func()) {
	p.count(-1)
	return func() { p.count(1) }
}

func (p *Peers) count(change int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.working += change
	p.lastWork = time.Now()
}

// quiet reports whether nothing more is to be expected of the other operations.
func (p *Peers) quiet() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.working <= 0 && time.Since(p.lastWork) >= quietLimit
}
