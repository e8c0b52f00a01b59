/* Ports, names and MPI_Comm_join: within a job, or as the server or the client of two. */
#include "check.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <signal.h>

#define SERVICE "adder"

static int class_of(int code)
{
	int class;
	MPI_Error_class(code, &class);
	return class;
}

/* Each side learns the sum of the other's ranks. */
static void add(MPI_Comm inter)
{
	int own, others, sum;
	MPI_Comm_rank(inter, &own);
	MPI_Comm_remote_size(inter, &others);
	MPI_Allreduce(&(int){own + 1}, &sum, 1, MPI_INT, MPI_SUM, inter);
	EQUAL(sum, others * (others + 1) / 2);
}

static void within(void)
{
	char port[MPI_MAX_PORT_NAME], found[MPI_MAX_PORT_NAME];
	MPI_Comm half, inter;
	MPI_Info hurry;

	MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
	MPI_Comm_split(WORLD, rank % 2, 0, &half);
	MPI_Comm_set_errhandler(half, MPI_ERRORS_RETURN);
	MPI_Info_create(&hurry);
	MPI_Info_set(hurry, "timeout", "0.2");
	EQUAL(class_of(MPI_Lookup_name(SERVICE, MPI_INFO_NULL, found)), MPI_ERR_NAME);
	MPI_Barrier(WORLD);
	if (rank == 0) {
		EQUAL(MPI_Open_port(MPI_INFO_NULL, port), MPI_SUCCESS);
		EQUAL(MPI_Publish_name(SERVICE, MPI_INFO_NULL, port), MPI_SUCCESS);
		EQUAL(class_of(MPI_Publish_name(SERVICE, MPI_INFO_NULL, "another")), MPI_ERR_SERVICE);
		EQUAL(class_of(MPI_Unpublish_name(SERVICE, MPI_INFO_NULL, "another")), MPI_ERR_SERVICE);
	}
	MPI_Barrier(WORLD);
	EQUAL(MPI_Lookup_name(SERVICE, MPI_INFO_NULL, port), MPI_SUCCESS);

	/* Neither a caller that has given up, nor one with another secret, uses up an accept. */
	if (rank % 2) {
		EQUAL(class_of(MPI_Comm_connect(port, hurry, 0, half, &inter)), MPI_ERR_PORT);
		EQUAL(class_of(MPI_Comm_connect("elsewhere:27", MPI_INFO_NULL, 0, half, &inter)), MPI_ERR_PORT);
		strcpy(found, port);
		strchr(found + strlen("tutti/"), '/')[1] ^= 'A' ^ 'B';
		EQUAL(class_of(MPI_Comm_connect(found, MPI_INFO_NULL, 0, half, &inter)), MPI_ERR_PORT);
		CHECK(inter == MPI_COMM_NULL);
	}
	MPI_Barrier(WORLD);
	if (rank % 2 == 0)
		EQUAL(class_of(MPI_Comm_accept(port, hurry, 0, half, &inter)), MPI_ERR_PORT);
	MPI_Barrier(WORLD);
	EQUAL((rank % 2 ? MPI_Comm_connect : MPI_Comm_accept)(rank < 2 ? port : NULL, MPI_INFO_NULL, 0, half, &inter), MPI_SUCCESS);
	if (rank == 0) {
		EQUAL(MPI_Unpublish_name(SERVICE, MPI_INFO_NULL, port), MPI_SUCCESS);
		EQUAL(MPI_Close_port(port), MPI_SUCCESS);
		EQUAL(class_of(MPI_Close_port(port)), MPI_ERR_PORT);
	}
	add(inter);
	MPI_Comm_disconnect(&inter);
	EQUAL(class_of((rank % 2 ? MPI_Comm_connect : MPI_Comm_accept)(port, MPI_INFO_NULL, 0, half, &inter)), MPI_ERR_PORT);
	EQUAL(class_of(MPI_Comm_join(STDOUT_FILENO, &inter)), MPI_ERR_ARG);
}

/* Two worlds of one, with a socket between them that they go on to use. */
static int join(void)
{
	MPI_Comm inter;
	int pair[2];
	char word;

	CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0);
	int second = fork() == 0, fd = pair[second];
	close(pair[!second]);
	if (second)
		fcntl(fd, F_SETFL, O_NONBLOCK);
	start();
	MPI_Comm_join(fd, &inter);
	fcntl(fd, F_SETFL, 0);
	CHECK(write(fd, "!", 1) == 1 && read(fd, &word, 1) == 1 && word == '!');
	add(inter);
	MPI_Comm_disconnect(&inter);
	rank = second;
	return finish();
}

static void serve(int clients)
{
	char port[MPI_MAX_PORT_NAME];
	MPI_Comm inter;

	if (rank == 0) {
		MPI_Open_port(MPI_INFO_NULL, port);
		MPI_Publish_name(SERVICE, MPI_INFO_NULL, port);
		fprintf(stderr, "ready\n");
	}
	while (clients-- > 0) {
		MPI_Comm_accept(port, MPI_INFO_NULL, 0, WORLD, &inter);
		add(inter);
		MPI_Comm_disconnect(&inter);
	}
}

/* The client kills itself at the stage that its argument names: "connected" or "disconnected". */
static void call(int times, const char *death)
{
	char port[MPI_MAX_PORT_NAME];
	MPI_Comm inter;

	MPI_Lookup_name(SERVICE, MPI_INFO_NULL, port);
	while (times-- > 0) {
		MPI_Comm_connect(port, MPI_INFO_NULL, size - 1, WORLD, &inter);
		if (strcmp(death, "connected") == 0)
			raise(SIGKILL);
		add(inter);
		MPI_Comm_disconnect(&inter);
	}
	if (strcmp(death, "disconnected") == 0)
		raise(SIGKILL);
}

int main(int argc, char **argv)
{
	CHECK(argc > 1);
	if (strcmp(argv[1], "join") == 0)
		return join();
	start();
	if (strcmp(argv[1], "within") == 0)
		within();
	else if (strcmp(argv[1], "serve") == 0)
		serve(atoi(argv[2]));
	else
		call(atoi(argv[2]), argc > 3 ? argv[3] : "");
	return finish();
}
