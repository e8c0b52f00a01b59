/* A program may trap floating-point exceptions (gfortran -ffpe-trap), which Go
 * code does not expect. Where none is trapped, masking costs one register read. */
#ifndef TUTTI_TRAPS_H
#define TUTTI_TRAPS_H

#if defined(__x86_64__)
typedef unsigned float_mode;
#define get_float_mode() __builtin_ia32_stmxcsr()
#define set_float_mode(mode) __builtin_ia32_ldmxcsr(mode)
#define without_traps(mode) ((mode) | 0x1f80) /* MXCSR's six mask bits */
#elif defined(__aarch64__)
#include <fpu_control.h>
typedef fpu_control_t float_mode;
#define get_float_mode() ({ float_mode fpcr; _FPU_GETCW(fpcr); fpcr; })
#define set_float_mode(mode) _FPU_SETCW(mode)
#define without_traps(mode) ((mode) & ~(float_mode)0x9f00) /* FPCR's six enable bits */
#else
#error "Tutti runs on amd64 and arm64"
#endif

static inline float_mode mask_traps(void)
{
	float_mode mode = get_float_mode();
	if (__builtin_expect(mode != without_traps(mode), 0))
		set_float_mode(without_traps(mode));
	return mode;
}

static inline void restore_traps(float_mode mode)
{
	if (__builtin_expect(mode != without_traps(mode), 0))
		set_float_mode(mode);
}

#endif
