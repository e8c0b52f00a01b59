//go:build !(amd64 || arm64)

package reduce

func vectorRoutes() []route { return nil }
