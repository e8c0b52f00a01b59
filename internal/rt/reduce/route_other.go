//go:build !(amd64 || arm64) || go1.27

package reduce

// The assembly leans on Go's register convention, which a later Go may change.
func vectorRoutes() []route { return nil }
