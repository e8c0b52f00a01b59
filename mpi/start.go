package mpi

import (
	"github.com/tutti-mpi/tutti/internal/core"
	"github.com/tutti-mpi/tutti/internal/rt/cpu"
)

// Isend starts a [Send]. The caller must not change buf until the request is complete.
//
//go:noinline
func Isend[T any](c *Comm, buf []T, dest, tag int, mode ...SendMode) (*Request, error) {
	m, err := sendMode(mode)
	if err != nil {
		return nil, named("Isend", err)
	}
	return c.start(envelope{"Isend", m, dest, tag}, bufferOf(buf), cpu.Caller())
}

// Irecv starts a [Recv]. The caller must not touch buf until the request is complete.
//
//go:noinline
func Irecv[T any](c *Comm, buf []T, source, tag int) (*Request, error) {
	return c.start(envelope{"Irecv", core.Receive, source, tag}, bufferOf(buf), cpu.Caller())
}

// SendInit returns a persistent request: each [Request.Start] is an [Isend] of what buf then holds.
//
//go:noinline
func SendInit[T any](c *Comm, buf []T, dest, tag int, mode ...SendMode) (*Request, error) {
	m, err := sendMode(mode)
	if err != nil {
		return nil, named("SendInit", err)
	}
	return c.persist(envelope{"SendInit", m, dest, tag}, bufferOf(buf), cpu.Caller())
}

// RecvInit returns a persistent request: each [Request.Start] is an [Irecv] into buf.
//
//go:noinline
func RecvInit[T any](c *Comm, buf []T, source, tag int) (*Request, error) {
	return c.persist(envelope{"RecvInit", core.Receive, source, tag}, bufferOf(buf), cpu.Caller())
}

func (c *Comm) start(v envelope, b buffer, caller uintptr) (*Request, error) {
	if c.profiled() {
		defer c.enter(v.call, caller).leave()
	}
	r, t, err := c.prepare(v, b, caller)
	if err == nil {
		c.raceRelease()
		r.core, err = c.core.Start(&t)
	}
	if err != nil {
		return nil, v.failed(err)
	}
	r.flight.depart()
	return r, nil
}

func (c *Comm) persist(v envelope, b buffer, caller uintptr) (*Request, error) {
	r, t, err := c.prepare(v, b, caller)
	if err == nil {
		r.core, err = c.core.Persist(&t)
	}
	if err != nil {
		return nil, v.failed(err)
	}
	return r, nil
}

func (c *Comm) prepare(v envelope, b buffer, caller uintptr) (*Request, core.Transfer, error) {
	if err := c.carries(b.element); err != nil {
		return nil, core.Transfer{}, err
	}
	r := &Request{comm: c, envelope: v, element: b.element}
	b = r.flight.watch(v, b)
	// The core keeps the buffer, since the caller may drop the request.
	return r, core.Transfer{Mode: v.mode, Buffer: b.region(), Rank: v.rank, Tag: v.tag, Caller: caller, Keep: b.data}, nil
}
