package engine

import "github.com/tutti-mpi/tutti/internal/rt/plan"

// CachePlan remembers p for calls like this one, while m, which may be nil, keeps its choice. A full cache starts afresh.
func (c *Comm) CachePlan(call *Collective, p *plan.Plan, m *Timer) *CachedPlan {
	if c.plans == nil || 4*c.plans.used > 3*planCacheSize {
		c.plans, c.recent = new(planCache), 0
	}
	entry := c.plans.find(call.cacheKey())
	if entry.Plan == nil {
		c.plans.used++
	}
	*entry = (CachedPlan{key: call.cacheKey(), sends: call.In.present, receives: call.Out.present, Plan: p, Timer: m})
	if m != nil {
		entry.choice, entry.tinyBelow = m.Choice, tinyBelow(p)
	}
	return entry
}

// ForgetPlans empties the cache.
func (c *Comm) ForgetPlans() { c.plans, c.recent = nil, 0 }

// StartInternal starts a collective of the core's own, which takes no tag from the program's.
func (e *Engine) StartInternal(c *Comm, p *plan.Plan, call *Collective) *Request {
	r := e.newWhole(c, collective)
	c.aside = (c.aside + 1) & (MaxTag / 2)
	e.RunCollective(r, AnyTag-2-MaxTag-c.aside, c, p, call)
	return r
}
