/* libmpi_cxx.so.40: what a program imports that has Open MPI 4's C++ bindings, which MPI has removed. Those are inline calls of the C ones,
 * so the program has their code and their virtual tables. It lacks the predefined objects, and a few functions.
 * The symbols are C++'s mangled names, in which each word has its length before it. */
#include <mpi.h>
#include <stdio.h>

struct object {
	void (*const *methods)(void);
	void *handle;
};

static void refuse(const char *what)
{
	fprintf(stderr, "tutti: the program %s, which Tutti lacks: use MPI's C bindings there\n", what);
	PMPI_Abort(MPI_COMM_WORLD, MPI_ERR_UNSUPPORTED_OPERATION);
}

static void refuse_method(void) { refuse("needs a virtual table of the C++ bindings"); }

/* A program that was built with -fvisibility=hidden does not export its tables. */
static void (*const no_methods[256])(void) = {[0 ... 255] = refuse_method};

/* A table's methods follow an offset and the type's information. */
#define OBJECT(class, length, name, value)                                                                             \
	extern void (*const _ZTVN3MPI##class##E[])(void) __attribute__((weak));                                        \
	struct object _ZN3MPI##length##name##E;                                                                        \
	__attribute__((constructor)) static void construct_##name(void)                                                \
	{                                                                                                              \
		_ZN3MPI##length##name##E = (struct object){_ZTVN3MPI##class##E ? _ZTVN3MPI##class##E + 2 : no_methods, value}; \
	}
#define SAME(class, length, name) OBJECT(class, length, name, MPI_##name)
#define TYPE(length, name) SAME(8Datatype, length, name)
#define OP(length, name) SAME(2Op, length, name)

SAME(9Intracomm, 10, COMM_WORLD) SAME(9Intracomm, 9, COMM_SELF) SAME(9Comm_Null, 9, COMM_NULL) SAME(5Group, 11, GROUP_EMPTY)
SAME(5Group, 10, GROUP_NULL) SAME(7Request, 12, REQUEST_NULL) SAME(4Info, 9, INFO_NULL) SAME(3Win, 8, WIN_NULL) SAME(4File, 9, FILE_NULL)
SAME(10Errhandler, 16, ERRORS_ARE_FATAL) SAME(10Errhandler, 13, ERRORS_RETURN) SAME(10Errhandler, 15, ERRHANDLER_NULL)

OP(3, MAX) OP(3, MIN) OP(3, SUM) OP(4, PROD) OP(6, MAXLOC) OP(6, MINLOC) OP(4, BAND) OP(3, BOR) OP(4, BXOR) OP(4, LAND) OP(3, LOR)
OP(4, LXOR) OP(7, REPLACE) OP(7, OP_NULL)

TYPE(4, CHAR) TYPE(11, SIGNED_CHAR) TYPE(13, UNSIGNED_CHAR) TYPE(5, WCHAR) TYPE(4, BYTE) TYPE(6, PACKED) TYPE(5, SHORT)
TYPE(14, UNSIGNED_SHORT) TYPE(3, INT) TYPE(8, UNSIGNED) TYPE(4, LONG) TYPE(13, UNSIGNED_LONG) TYPE(9, LONG_LONG) TYPE(13, LONG_LONG_INT)
TYPE(18, UNSIGNED_LONG_LONG) TYPE(5, FLOAT) TYPE(6, DOUBLE) TYPE(11, LONG_DOUBLE) TYPE(9, SHORT_INT) TYPE(8, LONG_INT) TYPE(9, FLOAT_INT)
TYPE(10, DOUBLE_INT) TYPE(15, LONG_DOUBLE_INT) TYPE(9, CHARACTER) TYPE(7, LOGICAL) TYPE(7, INTEGER) TYPE(8, INTEGER1) TYPE(8, INTEGER2)
TYPE(8, INTEGER4) TYPE(4, REAL) TYPE(5, REAL2) TYPE(5, REAL4) TYPE(5, REAL8) TYPE(16, DOUBLE_PRECISION) TYPE(13, DATATYPE_NULL)

OBJECT(8Datatype, 4, BOOL, MPI_CXX_BOOL)
OBJECT(8Datatype, 7, COMPLEX, MPI_CXX_FLOAT_COMPLEX)
OBJECT(8Datatype, 14, DOUBLE_COMPLEX, MPI_CXX_DOUBLE_COMPLEX)
OBJECT(8Datatype, 19, LONG_DOUBLE_COMPLEX, MPI_CXX_LONG_DOUBLE_COMPLEX)
OBJECT(8Datatype, 9, F_COMPLEX, MPI_COMPLEX)
OBJECT(8Datatype, 16, F_DOUBLE_COMPLEX, MPI_DOUBLE_COMPLEX)
OBJECT(8Datatype, 6, TWOINT, MPI_2INT)
OBJECT(8Datatype, 10, TWOINTEGER, MPI_2INTEGER)
OBJECT(8Datatype, 7, TWOREAL, MPI_2REAL)
OBJECT(8Datatype, 19, TWODOUBLE_PRECISION, MPI_2DOUBLE_PRECISION)

void *const _ZN3MPI6BOTTOME = MPI_BOTTOM, *const _ZN3MPI8IN_PLACEE = MPI_IN_PLACE, *_ZN3MPI9ARGV_NULLE, *_ZN3MPI10ARGVS_NULLE;

/* MPI::Comm's constructors. The class is abstract, so the caller sets the table. */
void _ZN3MPI4CommC2Ev(struct object *comm) { comm->handle = MPI_COMM_NULL; }
void _ZN3MPI4CommC2ERKNS_9Comm_NullE(struct object *comm, const struct object *from) { comm->handle = from->handle; }

void _ZN3MPI8Datatype4FreeEv(struct object *type) { MPI_Type_free((MPI_Datatype *)&type->handle); }
void _ZN3MPI3Win4FreeEv(struct object *win) { MPI_Win_free((MPI_Win *)&win->handle); }
void _ZN3MPI4File5CloseEv(struct object *file) { MPI_File_close((MPI_File *)&file->handle); }

/* MPI::Init calls this, for Open MPI to make ERRORS_THROW_EXCEPTIONS. Tutti lacks that handler. */
void _ZN3MPI20InitializeInterceptsEv(void) {}

/* Every program imports these two, for MPI::Op::Init. */
void ompi_op_set_cxx_callback(void) { refuse("calls MPI::Op::Init"); }
void ompi_mpi_cxx_op_intercept(void) __attribute__((alias("ompi_op_set_cxx_callback")));
