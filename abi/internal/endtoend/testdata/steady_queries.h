/* The cases of steady.c that do not communicate. */

static MPI_Group world_group, reversed;
static MPI_Win queried_win;
static int comm_key, type_key, win_key;

static void communicators(void)
{
	char name[MPI_MAX_OBJECT_NAME];
	int n;

	MPI_Comm_rank(ring, &n), EQUAL(n, rank);
	MPI_Comm_size(ring, &n), EQUAL(n, size);
	MPI_Comm_test_inter(inter, &n), CHECK(n);
	MPI_Comm_remote_size(inter, &n), EQUAL(n, rank ? 1 : size - 1);
	MPI_Comm_compare(WORLD, ring, &n), EQUAL(n, MPI_CONGRUENT);
	MPI_Comm_compare(inter, inter, &n), EQUAL(n, MPI_IDENT);
	MPI_Comm_get_name(WORLD, name, &n), CHECK(strcmp(name, "MPI_COMM_WORLD") == 0);
	MPI_Win_get_name(queried_win, name, &n), EQUAL(n, 0);
	MPI_Group_size(reversed, &n), EQUAL(n, size);
	MPI_Group_rank(reversed, &n), EQUAL(n, size - 1 - rank);
	MPI_Group_compare(world_group, reversed, &n), EQUAL(n, MPI_SIMILAR);
	MPI_Group_translate_ranks(world_group, 1, &rank, reversed, &n), EQUAL(n, size - 1 - rank);
	MPI_Query_thread(&n), EQUAL(n, MPI_THREAD_SINGLE);
	MPI_Is_thread_main(&n), CHECK(n);
	MPI_Op_commutative(own_op, &n), CHECK(n);
	MPI_Error_class(MPI_ERR_TAG, &n), EQUAL(n, MPI_ERR_TAG);
}

static void topologies(void)
{
	int a, b, c, d, index[MAX_RANKS], edges[MAX_RANKS];

	MPI_Topo_test(ring, &a), EQUAL(a, MPI_CART);
	MPI_Cartdim_get(ring, &a), EQUAL(a, 1);
	MPI_Cart_get(ring, 1, &a, &b, &c), CHECK(a == size && b && c == rank);
	MPI_Cart_coords(ring, next, 1, &a), EQUAL(a, next);
	MPI_Cart_rank(ring, (int[]){rank - 1}, &a), EQUAL(a, previous);
	MPI_Cart_shift(ring, 0, step, &a, &b), CHECK((a + step) % size == rank && b == (rank + step) % size);
	MPI_Graphdims_get(graph, &a, &b), CHECK(a == size && b == size);
	MPI_Graph_get(graph, MAX_RANKS, MAX_RANKS, index, edges), CHECK(index[rank] == rank + 1 && edges[rank] == next);
	MPI_Graph_neighbors_count(graph, rank, &a), EQUAL(a, 1);
	MPI_Graph_neighbors(graph, rank, 1, &a), EQUAL(a, next);
	MPI_Dist_graph_neighbors_count(dist_graph, &a, &b, &c), CHECK(a == 1 && b == 1 && c);
	MPI_Dist_graph_neighbors(dist_graph, 1, &a, &b, 1, &c, &d), CHECK(a == previous && b == 3 && c == next && d == 3);
}

static void datatypes(void)
{
	char name[MPI_MAX_OBJECT_NAME];
	MPI_Count large[4];
	bytes_t lb, extent;
	count_t n;
	int small[4];

	MPI_Type_commit(&spaced);
	MPI_Type_size(spaced, &n), EQUAL(n, 4);
	MPI_Type_get_extent(spaced, &lb, &extent), EQUAL(extent, 8);
	MPI_Type_get_true_extent(spaced, &lb, &extent), EQUAL(extent, 4);
	MPI_Type_get_name(MPI_INT, name, small), CHECK(strcmp(name, "MPI_INT") == 0);
	MPI_Type_get_envelope(MPI_INT, small, small + 1, small + 2, small + 3), EQUAL(small[3], MPI_COMBINER_NAMED);
	MPI_Type_get_envelope_c(spaced, large, large + 1, large + 2, large + 3, small), EQUAL(small[0], MPI_COMBINER_RESIZED);
#if !STANDARD_ABI
	MPI_Aint old;
	MPI_Type_extent(spaced, &old), EQUAL(old, 8);
	MPI_Type_lb(spaced, &old), EQUAL(old, 0);
	MPI_Type_ub(spaced, &old), EQUAL(old, 8);
#endif
}

static void packing(void)
{
	char packed[100];
	count_t n, at = 0;

	out[0] = step;
	MPI_Pack_size(COUNT, spaced, WORLD, &n), EQUAL(n, 4 * COUNT);
	MPI_Pack(out, 1, MPI_INT, packed, sizeof packed, &at, WORLD);
	MPI_Pack(out, COUNT, spaced, packed, sizeof packed, &at, WORLD), EQUAL(at, n + 4);
	at = 0;
	MPI_Unpack(packed, sizeof packed, &at, in, 1, MPI_INT, WORLD);
	MPI_Unpack(packed, sizeof packed, &at, in + 1, COUNT, spaced, WORLD), INTS(in, step, step);
}

static void statuses(void)
{
	MPI_Status s = {0};
	count_t count;
	int n;

	MPI_Status_set_source(&s, rank), MPI_Status_get_source(&s, &n), EQUAL(n, rank);
	MPI_Status_set_tag(&s, step), MPI_Status_get_tag(&s, &n), EQUAL(n, step);
	MPI_Status_set_error(&s, MPI_ERR_TAG), MPI_Status_get_error(&s, &n), EQUAL(n, MPI_ERR_TAG);
	MPI_Status_set_cancelled(&s, 1), MPI_Test_cancelled(&s, &n), CHECK(n);
	MPI_Status_set_elements(&s, spaced, step);
	MPI_Get_elements(&s, spaced, &count), EQUAL(count, step);
	MPI_Get_count(&s, spaced, &count), EQUAL(count, step);
#if !STANDARD_ABI
	MPI_Fint f[MPI_F_STATUS_SIZE];
	MPI_F08_status f08;
	MPI_Status_c2f(&s, f), MPI_Status_f2f08(f, &f08), MPI_Status_f082c(&f08, &s);
	MPI_Status_c2f08(&s, &f08), MPI_Status_f082f(&f08, f), MPI_Status_f2c(f, &s), EQUAL(s.MPI_TAG, step);
#endif
}

static void attributes(void)
{
	int found, *value;
	const int predefined[] = {MPI_TAG_UB, MPI_HOST, MPI_IO, MPI_WTIME_IS_GLOBAL, MPI_LASTUSEDCODE, MPI_APPNUM, MPI_UNIVERSE_SIZE};

	EACH(i, 7) MPI_Comm_get_attr(WORLD, predefined[i], &value, &found), CHECK(found);
	MPI_Comm_get_attr(WORLD, comm_key, &value, &found), CHECK(!found);
	MPI_Attr_get(ring, comm_key, &value, &found), CHECK(found && value == in);
	MPI_Type_get_attr(spaced, type_key, &value, &found), CHECK(found && value == in);
	MPI_Win_get_attr(queried_win, win_key, &value, &found), CHECK(found && value == in);
	MPI_Win_get_attr(queried_win, MPI_WIN_MODEL, &value, &found), CHECK(found && *value == MPI_WIN_UNIFIED);
}

/* Programs make the same objects in each step. */
static void short_lived(void)
{
	count_t lengths[] = {1, 2}, places[] = {0, 5};
	bytes_t offsets[] = {0, 20};
	MPI_Datatype made[10];
	MPI_Group all, own;
	MPI_Op op;

	MPI_Type_contiguous(3, MPI_INT, made);
	MPI_Type_vector(3, 1, 2, MPI_INT, made + 1);
	MPI_Type_create_hvector(3, 1, 8, spaced, made + 2);
	MPI_Type_indexed(2, lengths, places, MPI_INT, made + 3);
	MPI_Type_create_hindexed(2, lengths, offsets, MPI_INT, made + 4);
	MPI_Type_create_indexed_block(2, 1, places, MPI_INT, made + 5);
	MPI_Type_create_hindexed_block(2, 1, offsets, MPI_INT, made + 6);
	MPI_Type_create_struct(2, lengths, offsets, (MPI_Datatype[]){MPI_INT, MPI_CHAR}, made + 7);
	MPI_Type_create_subarray(2, (count_t[]){8, 8}, lengths, places, MPI_ORDER_C, MPI_INT, made + 8);
	MPI_Type_create_resized(MPI_INT, 0, 12, made + 9);
	EACH(i, 10) MPI_Type_commit(made + i);
	MPI_Op_create(add, 1, &op);
	/* Once this has returned, the operator has no more use for the datatype's handle, so that can be freed at once. */
	int ones[3] = {1}, sums[3];
	MPI_Allreduce(ones, sums, 1, made[0], op, WORLD), CHECK(sums[0] == size);
	EACH(i, 10) MPI_Type_free(made + i);
	MPI_Op_free(&op);
	MPI_Group parts[6];
	int range[][3] = {{rank, rank, 1}}, members;
	MPI_Comm_group(WORLD, &all), MPI_Group_incl(all, 1, &rank, &own);
	MPI_Group_range_incl(all, 1, range, parts), MPI_Group_intersection(all, own, parts + 1);
	MPI_Group_excl(all, 1, &rank, parts + 2), MPI_Group_range_excl(all, 1, range, parts + 3), MPI_Group_difference(all, own, parts + 4);
	MPI_Group_union(own, all, parts + 5);
	EACH(i, 6) {
		MPI_Group_size(parts[i], &members), MPI_Group_free(parts + i);
		CHECK(members == (i < 2 ? 1 : i < 5 ? size - 1 : size));
	}
	MPI_Group_free(&own), MPI_Group_free(&all);
}

static void all_queries(void)
{
	MPI_Comm_group(WORLD, &world_group);
	MPI_Group_range_incl(world_group, 1, (int[][3]){{size - 1, 0, -1}}, &reversed);
	MPI_Win_create(in, sizeof in, 1, MPI_INFO_NULL, WORLD, &queried_win);
	MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, &comm_key, NULL);
	MPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, MPI_TYPE_NULL_DELETE_FN, &type_key, NULL);
	MPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, MPI_WIN_NULL_DELETE_FN, &win_key, NULL);
	MPI_Comm_set_attr(ring, comm_key, in);
	MPI_Type_set_attr(spaced, type_key, in);
	MPI_Win_set_attr(queried_win, win_key, in);
	REPEAT(communicators), REPEAT(topologies), REPEAT(datatypes), REPEAT(packing), REPEAT(statuses), REPEAT(attributes);
	REPEAT(short_lived);
	MPI_Win_free(&queried_win);
}
