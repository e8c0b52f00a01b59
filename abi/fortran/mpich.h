/* What is particular to libmpifort.so.12: its sentinels, and handles that are C's. */
#ifndef TUTTI_MPICH_H
#define TUTTI_MPICH_H

/* The common blocks that hold the sentinels, laid out as MPICH's. */
extern struct priv1 {
	int bottom, in_place, status_ignore[MPI_F_STATUS_SIZE];
} mpipriv1_;
extern struct priv2 {
	int statuses_ignore[MPI_F_STATUS_SIZE], errcodes_ignore;
} mpipriv2_;
extern char mpiprivc_[2]; /* MPI_ARGVS_NULL, MPI_ARGV_NULL */
extern int mpifcmb5_, mpifcmb9_, mpifcmba_; /* MPI_UNWEIGHTED, MPI_WEIGHTS_EMPTY, MPI_BUFFER_AUTOMATIC */

#define ARGVS_NULL (&mpiprivc_[0])
#define ARGV_NULL (&mpiprivc_[1])
#define ERRCODES_IGNORE (&mpipriv2_.errcodes_ignore)

#define COMM_AT(p) (*(int *)(p))
#define IN_C(name) MPI_##name /* so that a profiling tool for C sees Fortran's calls */

static inline void *buffer_at(void *p)
{
	if (p == &mpipriv1_.bottom)
		return MPI_BOTTOM;
	if (p == &mpipriv1_.in_place)
		return MPI_IN_PLACE;
	return p == &mpifcmba_ ? MPI_BUFFER_AUTOMATIC : p;
}

static inline void *status_at(void *p)
{
	if (p == mpipriv1_.status_ignore || p == mpipriv2_.statuses_ignore || p == MPI_F08_STATUS_IGNORE || p == MPI_F08_STATUSES_IGNORE)
		return MPI_STATUS_IGNORE;
	return p;
}

static inline int *weights_at(int *p)
{
	return p == &mpifcmb5_ ? MPI_UNWEIGHTED : p == &mpifcmb9_ ? MPI_WEIGHTS_EMPTY : p;
}

#endif
