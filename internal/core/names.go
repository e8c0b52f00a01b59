package core

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"

	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/meet"
)

// A job's launcher keeps the names that it and its spawned jobs publish. With the names setting
// they are files in a folder instead, so that other jobs find them too.

// serviceKey suits PMI and file systems, whatever the service is called.
func serviceKey(service string) string {
	sum := sha256.Sum256([]byte(service))
	return hex.EncodeToString(sum[:16])
}

func (p *Process) serviceFile(service string) string {
	return filepath.Join(p.Settings.Names, serviceKey(service))
}

// Publish gives a port's name to those who look the service up.
func (p *Process) Publish(service, port string) (err error) {
	switch {
	case port == "" || len(port) > meet.LongestAddress:
		return fault.New(fault.Port, "the port's name has %d characters, and must have 1 to %d", len(port), meet.LongestAddress)
	case p.Settings.Names != "":
		err = writePrivately(p.serviceFile(service), port)
	default:
		err = p.Launcher.Publish(serviceKey(service), port)
	}
	if err != nil {
		return fault.New(fault.Service, "cannot publish %q: %v", service, err)
	}
	o := &p.outside
	o.naming.Lock()
	defer o.naming.Unlock()
	if o.published == nil {
		o.published = map[string]string{}
	}
	o.published[service] = port
	return nil
}

// writePrivately replaces a file at one stroke, with one that only its owner can read.
func writePrivately(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".new")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.WriteString(text)
	if err = cmp.Or(err, file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

// Lookup returns the port that was published for a service.
func (p *Process) Lookup(service string) (string, error) {
	if p.Settings.Names == "" {
		port, err := p.Launcher.Lookup(serviceKey(service))
		if port == "" {
			return "", fault.New(fault.Name, "%q: %v", service, cmp.Or(err, errors.New("this job has not published it; to find other jobs' names, give both the names setting")))
		}
		return port, nil
	}
	port, err := os.ReadFile(p.serviceFile(service))
	if errors.Is(err, fs.ErrNotExist) {
		return "", fault.New(fault.Name, "%q is not published in %s", service, p.Settings.Names)
	} else if err != nil {
		return "", fault.New(fault.Name, "%q: %v", service, err)
	}
	return string(port), nil
}

// Unpublish undoes Publish.
func (p *Process) Unpublish(service, port string) error {
	switch found, err := p.Lookup(service); {
	case err != nil:
		return fault.New(fault.Service, "%q is not published", service)
	case found != port:
		return fault.New(fault.Service, "%q is published with another port", service)
	case p.Settings.Names != "":
		if err := os.Remove(p.serviceFile(service)); err != nil {
			return fault.New(fault.Service, "cannot unpublish %q: %v", service, err)
		}
	case p.Launcher.Unpublish(serviceKey(service)) != nil:
		return fault.New(fault.Service, "the launcher would not unpublish %q", service)
	}
	p.outside.naming.Lock()
	defer p.outside.naming.Unlock()
	delete(p.outside.published, service)
	return nil
}

// withdrawNames unpublishes the names of this process's ports, which are about to close.
func (p *Process) withdrawNames() {
	p.outside.naming.Lock()
	left := maps.Clone(p.outside.published)
	p.outside.naming.Unlock()
	for service, port := range left {
		if _, own := p.outside.ports.Load(port); own {
			_ = p.Unpublish(service, port) // another may have done that
		}
	}
}
