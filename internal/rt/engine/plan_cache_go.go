package engine

import "slices"

// maxCachedSteps bounds a communicator's cache to about 2 MiB.
const maxCachedSteps = 1 << 15

// CachePlan remembers a plan for calls like this one, while its schedule, if any, keeps its generation. A full cache starts afresh.
func (c *Comm) CachePlan(call *Collective, entry *CachedPlan) *CachedPlan {
	entry.key, entry.sends, entry.receives = call.planKey(), call.In.present, call.Out.present
	if entry.Schedule != nil {
		entry.generation = entry.Schedule.Generation
	}
	if c.plans.steps > maxCachedSteps && c.plans.used >= minCachedPlans {
		c.ForgetPlans()
	}
	if old := c.plans.entries; 2*c.plans.used >= len(old) {
		c.plans = planCache{entries: make([]*CachedPlan, max(2*len(old), 4)), dropped: c.plans.dropped}
		for _, kept := range old {
			if kept != nil {
				c.plans.put(kept)
			}
		}
	}
	c.plans.put(entry)
	c.recentPlan = 0
	return entry
}

// minCachedPlans are kept however long they are, so that a loop of calls on many ranks plans nothing.
const minCachedPlans = 64

// put adds an entry. Any that it replaces is a blocking call's, and so has no users.
func (c *planCache) put(entry *CachedPlan) {
	place := &c.entries[c.place(entry.key)]
	if *place != nil {
		c.used--
		c.steps -= (*place).steps()
	}
	*place = entry
	c.used++
	c.steps += entry.steps()
}

// steps returns the size of an entry, in steps.
func (c *CachedPlan) steps() int {
	const overhead = 4
	if c.Shared != nil {
		return 2*overhead + len(c.Plan.Steps) + len(c.Shared.Steps)
	}
	return overhead + len(c.Plan.Steps)
}

// ForgetPlans empties the cache.
func (c *Comm) ForgetPlans() {
	all := append(c.plans.entries, c.plans.dropped...)
	c.plans = planCache{dropped: slices.DeleteFunc(all, func(p *CachedPlan) bool { return p == nil || p.users == 0 })}
	c.recentPlan = 0
}
