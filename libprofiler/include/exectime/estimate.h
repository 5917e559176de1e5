/* Asking a store how long something will take.
 *
 * A bare backend id means the device registered under it, else the only one stored; otherwise the
 * call fails with EXECTIME_ERROR_AMBIGUOUS. For ops that a registered device has not measured, it
 * falls back on the device with no name. Never having measured something is no error. */
#ifndef EXECTIME_ESTIMATE_H
#define EXECTIME_ESTIMATE_H

#include <exectime/store.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum exectime_basis {
    EXECTIME_BASIS_UNKNOWN = 0,      /* never measured there: no time */
    EXECTIME_BASIS_UNSUPPORTED = 1,  /* cannot run there: no time */
    EXECTIME_BASIS_MEASURED = 2,     /* this very size, or shape, has samples */
    EXECTIME_BASIS_INTERPOLATED = 3, /* on the line between the neighbouring sizes */
    EXECTIME_BASIS_EXTRAPOLATED = 4, /* on the line through two sizes at that end, within bounds */
    EXECTIME_BASIS_SINGLE = 5,       /* the time of the only size that was measured */
    EXECTIME_BASIS_MODELLED = 6,     /* predicted from the op's other shapes */
    EXECTIME_BASIS_GUESSED = 7       /* from the device's other ops; only where that is asked for */
} exectime_basis;

/* Set struct_size before asking. Where the basis has no time, the numbers are 0. */
typedef struct exectime_estimate { /* NOLINT(*.Padding): it can only grow at its end */
    size_t struct_size;
    exectime_basis basis;
    int64_t ns; /* the expected time: a median */
    /* The 80% range. When modelled or guessed, it is the model's error. Otherwise it is the spread
     * from run to run at the nearest measured size, widened outside the measured sizes. */
    int64_t low_ns;
    int64_t high_ns;
    int64_t mean_host_ns; /* the mean time that passes on the host between begin and end */
    /* What a planner should charge: ns, or recent_ns if the time has drifted; and no less than the
     * median time that launching an op on a device takes the host. */
    int64_t cost_ns;
    uint64_t samples;  /* how many the answer rests on */
    bool drifted;      /* the latest samples clearly differ from those of all time */
    int64_t recent_ns; /* the median of the latest samples; ns where there are no others */
} exectime_estimate;

/* "measured", "interpolated" and so on. Static. */
EXECTIME_API const char *exectime_basis_name(exectime_basis basis);

/* An op with tensors is answered by its shape, if the backend has entries with shapes for it.
 * Any other is answered by its size. */
EXECTIME_API exectime_status *exectime_store_expect(exectime_store *store, const char *backend,
                                                    const exectime_op *op,
                                                    exectime_estimate *estimate);

/* The same, except that an op which never ran there is guessed from the device's other ops. It is
 * unknown only if the device has none with a size. */
EXECTIME_API exectime_status *exectime_store_guess(exectime_store *store, const char *backend,
                                                   const exectime_op *op,
                                                   exectime_estimate *estimate);

/* The size is bytes in plus bytes out. */
EXECTIME_API exectime_status *exectime_store_expect_transfer(exectime_store *store,
                                                             const char *from, const char *to,
                                                             uint64_t size, bool quantized,
                                                             exectime_estimate *estimate);

/* One op on one backend, looked up once to ask about many sizes. It follows new samples, and takes
 * no lock while the store stays as it is. One thread at a time may use a curve. */
typedef struct exectime_curve exectime_curve;

/* Only the op's name and quantization matter. The store must outlive the curve. */
EXECTIME_API exectime_status *exectime_curve_new(exectime_store *store, const char *backend,
                                                 const exectime_op *op, exectime_curve **curve);

EXECTIME_API exectime_status *exectime_curve_expect(exectime_curve *curve, uint64_t size,
                                                    exectime_estimate *estimate);

EXECTIME_API void exectime_curve_free(exectime_curve *curve);

#ifdef __cplusplus
}
#endif

#endif
