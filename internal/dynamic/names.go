package dynamic

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tutti-mpi/tutti/internal/fault"
)

// A job's launcher keeps the names that it and its spawned jobs publish. With the names setting
// they are files in a folder instead, so that other jobs find them too.

// serviceKey turns any service name into one that is valid for a launcher and as the name of a file.
func serviceKey(service string) string {
	sum := sha256.Sum256([]byte(service))
	return hex.EncodeToString(sum[:16])
}

func (d *Process) serviceFile(service string) string {
	return filepath.Join(d.p.Settings.Names, serviceKey(service))
}

// Publish makes a port's name known to those who look the service up.
func (d *Process) Publish(service, port string) (err error) {
	switch {
	case port == "" || len(port) > maxAddress:
		return fault.New(fault.Port, "the port's name has %d characters, and must have 1 to %d", len(port), maxAddress)
	case d.p.Settings.Names != "":
		err = writePrivately(d.serviceFile(service), port)
	default:
		err = d.p.Launcher.Publish(serviceKey(service), port)
	}
	if err != nil {
		return fault.New(fault.Service, "cannot publish %q: %v", service, err)
	}
	d.published.Store(service, port)
	return nil
}

// writePrivately atomically replaces a file with one that only its owner can read.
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
func (d *Process) Lookup(service string) (string, error) {
	if d.p.Settings.Names == "" {
		port, err := d.p.Launcher.Lookup(serviceKey(service))
		if port == "" {
			return "", fault.New(fault.Name, "%q: %v", service, cmp.Or(err, errors.New("this job has not published it; to find other jobs' names, give both the names setting")))
		}
		return port, nil
	}
	port, err := os.ReadFile(d.serviceFile(service))
	if errors.Is(err, fs.ErrNotExist) {
		return "", fault.New(fault.Name, "%q is not published in %s", service, d.p.Settings.Names)
	} else if err != nil {
		return "", fault.New(fault.Name, "%q: %v", service, err)
	}
	return string(port), nil
}

// Unpublish undoes Publish.
func (d *Process) Unpublish(service, port string) error {
	found, err := d.Lookup(service)
	switch {
	case err != nil:
		return fault.New(fault.Service, "%q is not published", service)
	case found != port:
		return fault.New(fault.Service, "%q is published with another port", service)
	case d.p.Settings.Names != "":
		if err := os.Remove(d.serviceFile(service)); err != nil {
			return fault.New(fault.Service, "cannot unpublish %q: %v", service, err)
		}
	default:
		if err := d.p.Launcher.Unpublish(serviceKey(service)); err != nil {
			return fault.New(fault.Service, "the launcher would not unpublish %q", service)
		}
	}
	d.published.Delete(service)
	return nil
}

// unpublishOwnPorts unpublishes the names of this process's ports, which are about to close.
func (d *Process) unpublishOwnPorts() {
	for service, port := range d.published.Range {
		if _, own := d.ports.Load(port); own {
			_ = d.Unpublish(service.(string), port.(string)) // another process may have done that
		}
	}
}
