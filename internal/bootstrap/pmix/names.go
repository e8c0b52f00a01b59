//go:build pmix && cgo

package pmix

import (
	"cmp"
	"errors"
)

// Publish looks the service up first, since not every server refuses a name that it has.
func (c *Client) Publish(service, port string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if known, err := portOf(service); known != "" || err != nil {
		return cmp.Or(err, errors.New("it is published already"))
	}
	return publish(service, port)
}

// Lookup implements bootstrap.Launcher.
func (c *Client) Lookup(service string) (string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return portOf(service)
}

// Unpublish looks the service up first, since not every server refuses a name that it lacks.
func (c *Client) Unpublish(service string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if known, err := portOf(service); known == "" {
		return cmp.Or(err, errors.New("it is not published"))
	}
	return unpublish(service)
}

// portOf returns a service's port, or "" if it is not published.
func portOf(service string) (string, error) {
	port, err := lookup(service)
	switch {
	case errors.Is(err, errNotFound):
		return "", nil
	case errors.Is(err, errNotSupported):
		return "", errors.New("the launcher keeps no names: give the names setting a folder that all the ranks share")
	}
	return port, err
}
