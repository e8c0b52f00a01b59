package engine

import "github.com/tutti-mpi/tutti/internal/rt/plan"

// CachePlan remembers p for calls like this one, while t, which may be nil, keeps its generation. A full cache starts afresh.
func (c *Comm) CachePlan(call *Collective, p *plan.Plan, t *Schedule) *CachedPlan {
	if c.plans == nil || 4*c.plans.used > 3*planCacheSize {
		c.plans, c.recentPlan = new(planCache), 0
	}
	entry := c.plans.find(call.planKey())
	if entry.Plan == nil {
		c.plans.used++
	}
	*entry = CachedPlan{key: call.planKey(), sends: call.In.present, receives: call.Out.present, Plan: p, Schedule: t}
	if t != nil {
		entry.generation = t.Generation
	}
	return entry
}

// ForgetPlans empties the cache.
func (c *Comm) ForgetPlans() { c.plans, c.recentPlan = nil, 0 }
