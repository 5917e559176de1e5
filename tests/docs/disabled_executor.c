/* Built with EXECTIME_DISABLE, as C and as C++, and linked with no library. */
#include <exectime/observer.h>

int main(void)
{
    exectime_observer *observer = NULL;
    exectime_backend *backend = NULL;
    const exectime_op *op = NULL;
    exectime_site *site;
    exectime_run *run;
    exectime_token *token;
    int failures = exectime_observer_prepare(observer, backend, op, &site) != NULL;
    failures += exectime_observer_prepare_transfer(observer, backend, backend, backend, 8, false,
                                                   &site) != NULL;
    exectime_observer_run_begin(observer, &run);
    exectime_observer_op_begin(run, site, &token);
    exectime_observer_op_credit(run, token, &failures);
    exectime_observer_op_next(run, site, &token);
    exectime_observer_op_end(run, token);
    failures += exectime_observer_op_begin_unprepared(run, backend, op, &token) != NULL;
    exectime_observer_op_cancel(run, token);
    exectime_observer_run_end(run);
    exectime_observer_run_begin(observer, &run);
    exectime_observer_run_cancel(run);
    exectime_observer_release(observer, site);
    return failures;
}
