package reduce

var neon table

func vectorRoutes() []route { return []route{{"NEON", &neon, &neon}} }
