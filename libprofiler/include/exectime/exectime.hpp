/* exectime for C++11 and later: owners for the C API's handles, and scopes for runs and ops. All
 * other work is done by the C calls, which take `handle.get()`. It works with exceptions off, and
 * with EXECTIME_DISABLE. */
#ifndef EXECTIME_HPP
#define EXECTIME_HPP

#include <exectime/estimate.h>
#include <exectime/measure.h>
#include <exectime/plan.h>
#include <exectime/predict.h>
#include <exectime/profiler.h>
#include <exectime/trace.h>

#include <exception>
#include <initializer_list>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#if defined(__cpp_exceptions) || defined(_CPPUNWIND)
#define EXECTIME_HAS_EXCEPTIONS_ 1
#endif

namespace exectime
{

namespace detail
{
template <class T, void (*Free)(T *)> struct Deleter {
    void operator()(T *handle) const noexcept
    {
        Free(handle);
    }
};
template <class T, void (*Free)(T *)> using Owner = std::unique_ptr<T, Deleter<T, Free>>;

inline void close_trace(exectime_trace *trace) noexcept
{
    exectime_status_free(exectime_trace_close(trace, 0));
}

/* With EXECTIME_DISABLE, the C name is a macro. */
inline void free_measurement(exectime_measurement *measurement) noexcept
{
    exectime_measurement_free(measurement);
}

inline int exceptions_in_flight() noexcept
{
#if !defined(EXECTIME_HAS_EXCEPTIONS_)
    return 0;
#elif defined(__cpp_lib_uncaught_exceptions)
    return std::uncaught_exceptions();
#else
    return std::uncaught_exception();
#endif
}

template <class Handle> class Out
{
public:
    explicit Out(Handle &handle) noexcept : handle_(handle)
    {
    }
    ~Out()
    {
        if (made_)
            handle_.reset(made_);
    }
    operator typename Handle::pointer *() noexcept
    {
        return &made_;
    }

private:
    Handle &handle_;
    typename Handle::pointer made_ = nullptr;
};
} // namespace detail

/* Declare a store before its profilers and curves, so that it outlives them. */
using Store = detail::Owner<exectime_store, exectime_store_free>;
using Backend = detail::Owner<exectime_backend, exectime_backend_free>;
using Profiler = detail::Owner<exectime_profiler, exectime_profiler_free>;
using Observer = detail::Owner<exectime_observer, exectime_observer_free>;
using Curve = detail::Owner<exectime_curve, exectime_curve_free>;
using Graph = detail::Owner<exectime_graph, exectime_graph_free>;
using Plan = detail::Owner<exectime_plan, exectime_plan_free>;
using Prediction = detail::Owner<exectime_prediction, exectime_prediction_free>;
using Measurement = detail::Owner<exectime_measurement, detail::free_measurement>;
/* Closes without waiting. To wait, or to see errors: exectime_trace_close(trace.release(), ns). */
using Trace = detail::Owner<exectime_trace, detail::close_trace>;

/* For a call that makes a handle: exectime_store_open(path, nullptr, out(store)). The owner has it
 * once the whole expression has ended. */
template <class Handle> detail::Out<Handle> out(Handle &handle) noexcept
{
    return detail::Out<Handle>(handle);
}

/* Owns what a C call returned. */
class Status
{
public:
    Status(exectime_status *status = nullptr) noexcept : status_(status)
    {
    }
    bool ok() const noexcept
    {
        return !status_;
    }
    exectime_code code() const noexcept
    {
        return exectime_status_code(status_.get());
    }
    const char *message() const noexcept
    {
        return exectime_status_message(status_.get());
    }

private:
    detail::Owner<exectime_status, exectime_status_free> status_;
};

#ifdef EXECTIME_HAS_EXCEPTIONS_
class Error : public std::runtime_error
{
public:
    explicit Error(const Status &status)
        : std::runtime_error(status.message()), code_(status.code())
    {
    }
    exectime_code code() const noexcept
    {
        return code_;
    }

private:
    exectime_code code_;
};

inline void check(const Status &status)
{
    if (!status.ok())
        throw Error(status);
}
#endif

/* A tensor that owns its type and dimensions. An empty one is an optional input that is absent. */
struct Tensor {
    std::string type;
    std::vector<int64_t> dims;
};

/* An op that owns its texts and tensors. Set the other fields through `->`. */
class Op
{
public:
    explicit Op(std::string name, std::vector<Tensor> inputs = {}, std::vector<Tensor> outputs = {},
                std::string label = {}, std::string variant = {})
        : parts_(new Parts{{},
                           std::move(name),
                           std::move(label),
                           std::move(variant),
                           std::move(inputs),
                           std::move(outputs),
                           {}})
    {
        Parts &own = *parts_;
        for (const auto *list : {&own.inputs, &own.outputs})
            for (const Tensor &tensor : *list)
                own.views.push_back({tensor.type.empty() ? nullptr : tensor.type.c_str(),
                                     tensor.dims.data(), tensor.dims.size()});
        own.op.struct_size = sizeof own.op;
        own.op.name = own.name.c_str();
        own.op.label = own.label.empty() ? nullptr : own.label.c_str();
        own.op.variant = own.variant.empty() ? nullptr : own.variant.c_str();
        own.op.inputs = own.views.data();
        own.op.input_count = own.inputs.size();
        own.op.outputs = own.views.data() + own.inputs.size();
        own.op.output_count = own.outputs.size();
    }
    const exectime_op *get() const noexcept
    {
        return &parts_->op;
    }
    exectime_op *operator->() noexcept
    {
        return &parts_->op;
    }

private:
    /* On the heap, so that moving an Op keeps the pointers in `op` valid. */
    struct Parts {
        exectime_op op;
        std::string name, label, variant;
        std::vector<Tensor> inputs, outputs;
        std::vector<exectime_tensor> views;
    };
    std::unique_ptr<Parts> parts_;
};

/* A run, from here to the end of the block. It is cancelled if an exception passes. */
class RunScope
{
public:
    explicit RunScope(exectime_observer *observer) noexcept
    {
        exectime_observer_run_begin(observer, &run_);
        exceptions_ = run_ ? detail::exceptions_in_flight() : 0;
    }
    RunScope(const RunScope &) = delete;
    RunScope &operator=(const RunScope &) = delete;
    ~RunScope()
    {
        if (run_ && is_unwinding())
            cancel();
        exectime_observer_run_end(run_);
    }
    /* For a run that fails without an exception. Ops whose scopes are still open keep nothing. */
    void cancel() noexcept
    {
        exectime_observer_run_cancel(run_);
        run_ = nullptr;
    }
    exectime_run *get() const noexcept
    {
        return run_;
    }

private:
    friend class OpScope;
    bool is_unwinding() const noexcept
    {
        return detail::exceptions_in_flight() > exceptions_;
    }
    exectime_run *run_ = nullptr;
    int exceptions_ = 0;
};

/* An op of a run, in the same way. */
class OpScope
{
public:
    OpScope(const RunScope &run, exectime_site *site) noexcept : run_(run)
    {
        exectime_observer_op_begin(run.get(), site, &token_);
    }
    /* Unprepared. An op that cannot be timed still runs, and `status`, if given, says why. */
    OpScope(const RunScope &run, exectime_backend *backend, const exectime_op *op,
            Status *status = nullptr) noexcept
        : run_(run)
    {
#ifdef EXECTIME_DISABLE
        (void)backend, (void)op, (void)status;
#else
        Status result = exectime_observer_op_begin_unprepared(run.get(), backend, op, &token_);
        if (status)
            *status = std::move(result);
#endif
    }
    OpScope(const OpScope &) = delete;
    OpScope &operator=(const OpScope &) = delete;
    ~OpScope()
    {
        if (token_ && run_.is_unwinding())
            cancel();
        exectime_observer_op_end(run_.get(), token_);
    }
    void cancel() noexcept
    {
        exectime_observer_op_cancel(run_.get(), token_);
        token_ = nullptr;
    }
    void credit(void *event) const noexcept
    {
        exectime_observer_op_credit(run_.get(), token_, event);
    }

private:
    const RunScope &run_;
    exectime_token *token_ = nullptr;
};

} // namespace exectime

#endif
