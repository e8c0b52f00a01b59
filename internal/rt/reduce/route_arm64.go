//go:build !go1.27

package reduce

var neon table

func vectorRoutes() []route { return []route{{"NEON", &neon, &neon}} }
