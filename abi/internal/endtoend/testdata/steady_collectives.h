/* The cases of steady.c for collectives. Other programs check their results. */

static MPI_Comm on;
static MPI_Op op;
static count_t counts[MAX_RANKS];
static disp_t displs[MAX_RANKS], byte_displs[MAX_RANKS];
static MPI_Aint wide_displs[MAX_RANKS];
static MPI_Datatype types[MAX_RANKS];

#define FORMS(blocking, immediate, ...) \
	({ MPI_##blocking(__VA_ARGS__); IMMEDIATE(MPI_##immediate, , __VA_ARGS__); PERSISTENT(, MPI_##blocking##_init, __VA_ARGS__); })

/* Makes the arrays of the v- and w-collectives, and returns the root. */
static int this_step(void)
{
	EACH(i, MAX_RANKS) {
		counts[i] = COUNT, types[i] = type;
		displs[i] = i * COUNT, wide_displs[i] = byte_displs[i] = 8 * i * COUNT;
	}
	return on != inter ? size - 1 : rank == 0 ? MPI_ROOT : 0;
}

static void moves(void)
{
	int root = this_step();

	FORMS(Barrier, Ibarrier, on);
	FORMS(Bcast, Ibcast, in, COUNT, type, root, on);
	FORMS(Gather, Igather, out, COUNT, type, in, COUNT, type, root, on);
	FORMS(Gatherv, Igatherv, out, COUNT, type, in, counts, displs, type, root, on);
	FORMS(Scatter, Iscatter, out, COUNT, type, in, COUNT, type, root, on);
	FORMS(Scatterv, Iscatterv, out, counts, displs, type, in, COUNT, type, root, on);
	FORMS(Allgather, Iallgather, out, COUNT, type, in, COUNT, type, on);
	FORMS(Allgatherv, Iallgatherv, out, COUNT, type, in, counts, displs, type, on);
	FORMS(Alltoall, Ialltoall, out, COUNT, type, in, COUNT, type, on);
	FORMS(Alltoallv, Ialltoallv, out, counts, displs, type, in, counts, displs, type, on);
	FORMS(Alltoallw, Ialltoallw, out, counts, byte_displs, types, in, counts, byte_displs, types, on);
}

static void reductions(void)
{
	int root = this_step();
	int share = on == inter && rank == 0 ? (size - 1) * COUNT : COUNT; /* both groups' shares have the same sum */

	counts[0] = share;
	FORMS(Reduce, Ireduce, out, in, COUNT, type, op, root, on);
	FORMS(Allreduce, Iallreduce, out, in, COUNT, type, op, on);
	FORMS(Reduce_scatter_block, Ireduce_scatter_block, out, in, share, type, op, on);
	FORMS(Reduce_scatter, Ireduce_scatter, out, in, counts, type, op, on);
	MPI_Reduce_local(out, in, COUNT, type, op);
	if (on != inter) {
		FORMS(Scan, Iscan, out, in, COUNT, type, op, on);
		FORMS(Exscan, Iexscan, out, in, COUNT, type, op, on);
	}
}

static void neighbors(void)
{
	this_step();
	FORMS(Neighbor_allgather, Ineighbor_allgather, out, COUNT, type, in, COUNT, type, on);
	FORMS(Neighbor_allgatherv, Ineighbor_allgatherv, out, COUNT, type, in, counts, displs, type, on);
	FORMS(Neighbor_alltoall, Ineighbor_alltoall, out, COUNT, type, in, COUNT, type, on);
	FORMS(Neighbor_alltoallv, Ineighbor_alltoallv, out, counts, displs, type, in, counts, displs, type, on);
	FORMS(Neighbor_alltoallw, Ineighbor_alltoallw, out, counts, wide_displs, types, in, counts, wide_displs, types, on);
}

static void plain(void) { on = ring, type = MPI_INT, op = MPI_SUM, moves(), reductions(), neighbors(); }
static void derived(void) { on = dist_graph, type = spaced, op = own_op, moves(), reductions(), neighbors(); }
static void between_groups(void) { on = inter, type = MPI_INT, op = step % 2 ? MPI_SUM : own_op, moves(), reductions(); }

static void all_collectives(void) { REPEAT(plain), REPEAT(derived), REPEAT(between_groups); }
