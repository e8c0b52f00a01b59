// Package packet defines what ranks send each other, over any link.
//
// A small message goes eagerly, with its envelope, while the sender has credits. Any other
// goes by rendezvous, and moves once a receive has matched it:
//
//	in packets                  by single copy (CMA or RDMA)
//	sender        receiver      sender          receiver
//	RTS  ------>                RTS  ------>
//	     <------  CTS                <------    CopyRequest, for a long message by CMA
//	Data ------>                writes the back, reads the front
//	Data ------>                     <------    FIN
//
// A small synchronous message goes with its RTS, and so needs only the FIN.
package packet

import (
	"unsafe"

	"github.com/tutti-mpi/tutti/internal/rt/match"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// Kind says what a packet is, and which body it has.
type Kind uint8

// The kinds.
const (
	Eager       Kind = iota // a whole message
	RTS                     // request to send: the envelope of a message that waits for its receive
	CTS                     // clear to send: the receiver asks for the message in Data packets
	Data                    // a piece of a rendezvous message
	FIN                     // the receiver has all that it wants, by single copy or from the RTS
	CopyRequest             // the receiver is reading by CMA, and asks the sender to write part of the message
	Cancel                  // the sender wants to cancel an RTS
	DataEnd                 // no more Data follows: the sender's GPU has failed
	CancelAck               // the receiver has dropped that RTS
	Revoke                  // a communicator has been revoked, or the answer to that
	Agree                   // its body is an agree.Message, and its payload a set of failed ranks
	Loss                    // about a lost connection between two jobs

	// Only on a network connection:
	RMA       // a one-sided operation
	Heartbeat // returns credits, and shows that the sender lives
	Close     // the sender may exit once this is acknowledged
	CloseAck

	// On any link:
	Loan // asks for credits, lends, recalls or repays them

	// Only on a node, between two buffers on devices:
	Chunk    // its payload is a device.Offer of the next bytes of a rendezvous message
	ChunkAck // the receiver has copied them
)

// Sizes, in bytes.
const (
	HeaderSize = int(unsafe.Sizeof(Header{}))
	// InlineLimit is the longest eager payload that lies in the header itself.
	InlineLimit = 40
)

// Header starts every packet, and is one cache line. Any payload that is not inline lies where the link puts it.
type Header struct {
	LinkWord      uint32 // for the link's own use
	kindAndLength uint32
	Key           match.Key // of Eager, RTS, Cancel, Revoke, Agree and RMA
	body          [InlineLimit / 8]uint64
}

// Set sets the kind, and the length of the payload, which is below 16 MiB.
func (h *Header) Set(kind Kind, length int) { h.kindAndLength = uint32(kind) | uint32(length)<<8 }

// Kind returns the packet's kind.
func (h *Header) Kind() Kind { return Kind(h.kindAndLength) }

// Length returns the length of the payload.
func (h *Header) Length() int { return int(h.kindAndLength >> 8) }

// Inline reports whether the payload, if any, lies in the header.
func (h *Header) Inline() bool { return Inline(h.Kind(), h.Length()) }

// Inline reports whether such a packet is all in its header.
func Inline(kind Kind, length int) bool { return length == 0 || kind == Eager && length <= InlineLimit }

// InlinePayload returns the address of an inline payload.
func (h *Header) InlinePayload() uintptr { return raw.Addr(&h.body) }

// In the bodies, SendID and ReceiveID are the numbers of the two sides' requests.

// RTSBody is the body of an RTS.
type RTSBody struct {
	Size int
	// Addr is where the message can be read by single copy, if SingleCopy is set. RDMA also needs RemoteKey.
	Addr, RemoteKey uint64
	SendID          uint32
	CancelFlag      uint16 // see package cancelflag
	SingleCopy      bool
	SenderWaits     bool // the sender is in a blocking call, so will answer a CTS at once
	HasPayload      bool // the packet's payload is the message, which has cost credits
	OffersDevice    bool // or else a device.Offer
}

// CTSBody is the body of a CTS.
type CTSBody struct {
	Size              int // that the receiver wants, which is less than the message if that is truncated
	SendID, ReceiveID uint32
	CannotMap         bool // the driver has refused the offer in the RTS
	InChunks          bool // or else it has mapped that, and takes Chunk packets in place of Data
	SharesGPU         bool // with InChunks: the two buffers are on one GPU
}

// DataBody is the body of a Data packet.
type DataBody struct {
	ReceiveID uint32
	Ticks     uint32 // that the copy into a ring took
}

// DataEndBody is the body of a DataEnd.
type DataEndBody struct{ ReceiveID uint32 }

// ChunkBody is the body of a Chunk.
type ChunkBody struct {
	ReceiveID uint32
	Failed    bool // the sender's GPU has, and the chunk stands for the rest of the message
}

// ChunkAckBody is the body of a ChunkAck.
type ChunkAckBody struct {
	Taken  int // bytes of the message so far
	SendID uint32
}

// FINBody is the body of a FIN.
type FINBody struct {
	SendID  uint32
	Elapsed int64 // nanoseconds since the match, in a profiled job
}

// CopyRequestBody is the body of a CopyRequest.
type CopyRequestBody struct {
	Addr   uintptr // of the receiver's buffer
	Size   int
	SendID uint32
	CopyID uint32 // see package cma
}

// CancelBody is the body of Cancel and CancelAck.
type CancelBody struct {
	SendID     uint32
	CancelFlag uint16 // if it is not 0, the send has been cancelled by this flag, and its request is gone
}

// RevokeBody is the body of a Revoke.
type RevokeBody struct {
	Answer   bool
	Forwards bool // in an answer: the rank knows the communicator's members, and tells its own neighbours
}

// LossBody is the body of a Loss packet, which names a process. Package dynamic has the protocol.
type LossBody struct {
	World   uint64
	Started int64
	Rank    int32
	Step    uint8
}

// LoanBody is the body of a Loan packet, which may say several things at once. The numbers are credits.
type LoanBody struct {
	// From a borrower:
	Needed, Wanted int // the least and the most that it asks for, beyond its present loan
	Repaid         int
	// From a lender:
	Lent   int  // in an answer; 0 is a refusal
	Answer bool // to the last ask
	Recall bool // the borrower is to repay what it has not spent
}

// RMABody is the body of an RMA packet, whose payload is the operation.
type RMABody struct{ Slot uint32 }

const _ = uint(InlineLimit - max(unsafe.Sizeof(RTSBody{}), unsafe.Sizeof(LoanBody{})))

// Body returns a header's body as a T.
func Body[T any](h *Header) *T { return (*T)(unsafe.Pointer(&h.body)) }
