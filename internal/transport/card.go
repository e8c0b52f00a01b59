package transport

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/netip"
	"strconv"
	"strings"

	"github.com/tutti-mpi/tutti/internal"
)

// card is what a rank publishes of how to reach it.
type card struct {
	host      string
	terms     uint32
	port      int // 0 if it has no TCP
	probePort int // see tcp.Target
	addresses []netip.Addr
	provider  string // empty if it has no fabric
	address   []byte
}

func cardKey(rank int) string { return "tutti-card-" + strconv.Itoa(rank) }

var text = base64.RawURLEncoding // a value may hold neither spaces nor '='

// String gives the fields between slashes. Every version starts with its number.
func (c card) String() string {
	fields := []string{
		internal.VersionText(), text.EncodeToString([]byte(c.host)),
		text.EncodeToString([]byte(c.provider)), text.EncodeToString(c.address), strconv.Itoa(c.port), strconv.FormatUint(uint64(c.terms), 36),
		strconv.Itoa(c.probePort),
	}
	for _, a := range c.addresses {
		fields = append(fields, a.String())
	}
	return strings.Join(fields, "/")
}

func parseCard(value string) (c card, err error) {
	fields := strings.Split(value, "/")
	if fields[0] != internal.VersionText() {
		return c, fmt.Errorf("it runs another version of Tutti (protocol %.10s, not %d): install the same on every host", fields[0], internal.Version())
	}
	if len(fields) < 7 {
		return c, fmt.Errorf("the launcher has cut its address short, to %q", value)
	}
	host, hostErr := text.DecodeString(fields[1])
	provider, providerErr := text.DecodeString(fields[2])
	address, addressErr := text.DecodeString(fields[3])
	port, err := strconv.ParseUint(fields[4], 10, 16)
	terms, termsErr := strconv.ParseUint(fields[5], 36, 32)
	probePort, probeErr := strconv.ParseUint(fields[6], 10, 16)
	c = card{terms: uint32(terms), host: string(host), provider: string(provider), address: address, port: int(port), probePort: int(probePort)}
	for _, field := range fields[7:] {
		a, bad := netip.ParseAddr(field)
		c.addresses, err = append(c.addresses, a), errors.Join(err, bad)
	}
	if errors.Join(err, hostErr, providerErr, addressErr, termsErr, probeErr) != nil {
		return card{}, fmt.Errorf("the launcher has garbled its address, to %q", value)
	}
	return c, nil
}
