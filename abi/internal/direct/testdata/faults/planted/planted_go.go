package planted

// InGoFile keeps every rule, but its file's name says that it is ordinary Go.
func InGoFile(i int) { numbers[1] += i }
