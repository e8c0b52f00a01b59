package supervisor

import (
	"time"

	"github.com/tutti-mpi/tutti/internal/launch/message"
	"github.com/tutti-mpi/tutti/internal/launch/proc"
)

const (
	burstLength = 8
	burstPeriod = 2 * time.Second
	// burstDrift is how far two clocks may drift apart in a burstPeriod.
	burstDrift = 100 * time.Microsecond
)

// clockSync keeps the hosts of a profiled job to mpirun's clock. It asks each for the time, in bursts, and uses
// the quickest reply of a burst. That reply was made within half its round trip of the middle of that trip.
type clockSync struct {
	send  func(host int, command any)
	hosts map[int]*hostClock
}

type hostClock struct {
	replies  int         // in the current burst
	quickest clockOffset // of the current burst
	used     clockOffset // zero before the first burst has ended
}

// clockOffset is how far a host's time is ahead of mpirun's, as one round trip shows it.
type clockOffset struct{ ahead, trip time.Duration }

func (c *clockSync) request(host int) {
	c.send(host, message.TimeRequest{Sent: time.Since(proc.StartTime)})
}

func (c *clockSync) handleReply(host int, reply message.TimeReply, now time.Duration) {
	h := c.hosts[host]
	if h == nil {
		h = &hostClock{}
		c.hosts[host] = h
	}
	if trip := now - reply.Sent; h.replies == 0 || trip < h.quickest.trip {
		h.quickest = clockOffset{reply.Own - reply.Sent - trip/2, trip}
	}
	h.replies++
	if h.replies < burstLength {
		c.request(host)
		return
	}
	h.replies = 0
	// A busy host replies slowly. An older offset is then better, in spite of the drift since.
	if h.used.trip > 0 && h.used.trip+burstDrift < h.quickest.trip {
		h.used.trip += burstDrift
	} else {
		h.used = h.quickest
	}
	var clockError time.Duration
	for _, other := range c.hosts {
		clockError = max(clockError, other.used.trip)
	}
	c.send(host, message.SetClock{Epoch: h.used.ahead, Error: clockError})
	time.AfterFunc(burstPeriod, func() { c.request(host) })
}
