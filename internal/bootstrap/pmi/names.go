package pmi

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// Publish makes a port known under a service name.
func (c *Client) Publish(service, port string) error {
	reply, err := c.askAboutName("publish_name", service, "port", Quote(port))
	if !reply.OK() {
		return cmp.Or(err, errors.New("it is published already, or the launcher keeps no names"))
	}
	return nil
}

// Lookup returns a service's port, or "" if the service is not published.
func (c *Client) Lookup(service string) (string, error) {
	reply, err := c.askAboutName("lookup_name", service)
	if !reply.OK() {
		return "", err
	}
	return reply.Text("port"), nil
}

// Unpublish removes a service.
func (c *Client) Unpublish(service string) error {
	reply, err := c.askAboutName("unpublish_name", service)
	if !reply.OK() {
		return cmp.Or(err, errors.New("the launcher refused"))
	}
	return nil
}

// askAboutName returns an error only if the launcher is lost, or gives a reason for refusing.
func (c *Client) askAboutName(cmd, service string, words ...string) (Message, error) {
	reply, err := c.Ask(append(Message{"cmd", cmd, "service", service}, words...))
	if err != nil {
		return nil, fmt.Errorf("lost the launcher: %w", err)
	}
	if why := reply.Text("why"); why != "" {
		return nil, errors.New(why)
	}
	return reply, nil
}

// AboutNames reports whether a request is to publish, look up or unpublish a name.
func (m Message) AboutNames() bool {
	return slices.Contains([]string{"publish_name", "unpublish_name", "lookup_name"}, m.Get("cmd"))
}

// Names is the launcher's table of published ports, by service.
type Names map[string]string

// Answer carries out a request for which AboutNames is true, and returns the reply.
func (n Names) Answer(request Message) Message {
	cmd, service := request.Get("cmd"), request.Get("service")
	reply := Message{"cmd", cmd[:len(cmd)-len("name")] + "result", "rc", "0"}
	switch port, known := n[service]; {
	case known == (cmd == "publish_name"):
		reply[3] = "-1"
	case cmd == "publish_name":
		n[service] = request.Get("port")
	case cmd == "unpublish_name":
		delete(n, service)
	default:
		reply = append(reply, "port", port)
	}
	return reply
}
