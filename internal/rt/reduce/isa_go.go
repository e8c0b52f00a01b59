package reduce

var (
	noRoutines  table
	portableISA = isa{"portable", &noRoutines, &noRoutines}

	isas   = append(vectorISAs(), portableISA) // those that this processor has, best first
	chosen = isas[0]
)

// InstructionSet names the vector instructions that the kernels use on this processor, or is "portable".
func InstructionSet() string { return chosen.name }
