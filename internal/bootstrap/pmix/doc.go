// Package pmix is a rank's side of PMIx, which srun --mpi=pmix and Open MPI's mpirun serve.
//
// PMIx specifies a library, and no protocol. So this package loads the site's libpmix.so.2 at run time, and declares what
// it uses of it in abi.h. That needs cgo and the build tag pmix; without them Connect only says so.
package pmix
