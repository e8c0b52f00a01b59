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

// peerAddress is what a rank publishes through the launcher, so that others can reach it over the network.
type peerAddress struct {
	host           string
	settingsDigest uint32 // of the settings that all ranks must agree on
	port           int    // 0 if it has no TCP
	probePort      int    // see tcp.Target
	ips            []netip.Addr
	provider       string // empty if it has no fabric
	fabricAddress  []byte
}

func addressKey(rank int) string { return "tutti-address-" + strconv.Itoa(rank) }

var encoding = base64.RawURLEncoding // a value may hold neither spaces nor '='

// String returns the fields between slashes. The first is the build's version, in every version.
func (c peerAddress) String() string {
	fields := []string{
		internal.VersionText(), encoding.EncodeToString([]byte(c.host)),
		encoding.EncodeToString([]byte(c.provider)), encoding.EncodeToString(c.fabricAddress), strconv.Itoa(c.port), strconv.FormatUint(uint64(c.settingsDigest), 36),
		strconv.Itoa(c.probePort),
	}
	for _, a := range c.ips {
		fields = append(fields, a.String())
	}
	return strings.Join(fields, "/")
}

func parseAddress(value string) (c peerAddress, err error) {
	fields := strings.Split(value, "/")
	if fields[0] != internal.VersionText() {
		return c, fmt.Errorf("it runs another version of Tutti (protocol %.10s, not %d): install the same on every host", fields[0], internal.Version())
	}
	if len(fields) < 7 {
		return c, fmt.Errorf("the launcher has cut its address short, to %q", value)
	}
	host, hostErr := encoding.DecodeString(fields[1])
	provider, providerErr := encoding.DecodeString(fields[2])
	address, addressErr := encoding.DecodeString(fields[3])
	port, err := strconv.ParseUint(fields[4], 10, 16)
	settingsDigest, digestErr := strconv.ParseUint(fields[5], 36, 32)
	probePort, probeErr := strconv.ParseUint(fields[6], 10, 16)
	c = peerAddress{settingsDigest: uint32(settingsDigest), host: string(host), provider: string(provider), fabricAddress: address, port: int(port), probePort: int(probePort)}
	for _, field := range fields[7:] {
		a, bad := netip.ParseAddr(field)
		c.ips = append(c.ips, a)
		err = errors.Join(err, bad)
	}
	if errors.Join(err, hostErr, providerErr, addressErr, digestErr, probeErr) != nil {
		return peerAddress{}, fmt.Errorf("the launcher has garbled its address, to %q", value)
	}
	return c, nil
}
