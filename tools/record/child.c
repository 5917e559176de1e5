#include "tools/record/child.h"

#include "libprofiler/base/array.h"
#include "libprofiler/base/clock.h"
#include "libprofiler/base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define ORPHAN_PATIENCE_NS (250 * XT_MILLISECOND)
#define WITNESS_PATIENCE_NS (20 * XT_MILLISECOND)

/* A signal to the whole process group reaches the command by itself, and passing it on would
 * deliver it twice. A receiver cannot tell how a signal was addressed, so an idle process in the
 * group is asked whether it got one too. */
_Noreturn static void be_witness(int socket)
{
    prctl(PR_SET_NAME, "signal-witness");
    for (int number; read(socket, &number, sizeof number) == sizeof number;) {
        sigset_t asked;
        sigemptyset(&asked);
        sigaddset(&asked, number);
        bool got =
            sigtimedwait(&asked, NULL, &(struct timespec){.tv_nsec = WITNESS_PATIENCE_NS}) > 0;
        if (write(socket, &got, sizeof got) < 0)
            break;
    }
    _exit(0);
}

static exectime_status *start_witness(record_child *child)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return xt_system_error(errno, "cannot make a socket pair");
    child->witness = fork();
    int error = errno;
    close(ends[child->witness == 0 ? 0 : 1]);
    if (child->witness == 0)
        be_witness(ends[1]);
    child->witness_socket = ends[0];
    return child->witness < 0 ? xt_system_error(error, "cannot start a process") : NULL;
}

static bool reached_command(const record_child *child, int number)
{
    bool reached_group = false;
    if (write(child->witness_socket, &number, sizeof number) < 0 ||
        read(child->witness_socket, &reached_group, sizeof reached_group) < 0)
        return false;
    return reached_group && getpgid(child->process) == getpgrp();
}

static void block_signals(record_child *child, sigset_t *before)
{
    static const int awaited[] = {SIGCHLD, SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,
                                  SIGUSR1, SIGUSR2, SIGALRM, SIGWINCH};
    sigemptyset(&child->awaited);
    for (size_t i = 0; i < XT_LENGTH(awaited); i++)
        sigaddset(&child->awaited, awaited[i]);
    for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
        sigaddset(&child->awaited, number);
    /* A closed standard error or a full quota must not end the recording. */
    sigset_t blocked = child->awaited;
    sigaddset(&blocked, SIGPIPE);
    sigaddset(&blocked, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &blocked, before);
}

exectime_status *record_child_start(char **command, record_child *child)
{
    *child = (record_child){0};
    sigset_t mask;
    block_signals(child, &mask);
    void (*on_child)(int) = signal(SIGCHLD, SIG_DFL); /* if it is ignored, statuses are lost */
    child->had_children = waitpid(-1, NULL, WNOHANG) >= 0;
    /* Orphans then come to this process, which is how a daemon is noticed. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    XT_TRY(start_witness(child));
    int report[2];
    if (pipe2(report, O_CLOEXEC) != 0 || (child->process = fork()) < 0)
        return xt_system_error(errno, "cannot start a process");
    if (child->process == 0) {
        signal(SIGCHLD, on_child);
        sigprocmask(SIG_SETMASK, &mask, NULL);
        execvp(command[0], command);
        int error = errno;
        /* A shell's statuses. */
        _exit(write(report[1], &error, sizeof error) > 0 && error == ENOENT ? 127 : 126);
    }
    close(report[1]);
    if (read(report[0], &child->start_error, sizeof child->start_error) < 0)
        child->start_error = 0;
    close(report[0]);
    return NULL;
}

/* Orphans too, which would otherwise stay as zombies. True if the command has ended. */
static bool reap(record_child *child)
{
    bool ended = false;
    int status;
    for (pid_t process; (process = waitpid(-1, &status, WNOHANG)) > 0;) {
        if (process == child->witness)
            child->witness = 0;
        if (process == child->process) {
            child->status = status;
            ended = true;
        }
    }
    return ended;
}

/* Helpers, such as Python's resource tracker, end a moment after their parent. */
static bool orphans_stay(void)
{
    xt_wait wait = xt_wait_begin(ORPHAN_PATIENCE_NS);
    for (pid_t process; (process = waitpid(-1, NULL, WNOHANG)) >= 0;)
        if (!process && !xt_wait_pause(&wait))
            return true;
    return false;
}

bool record_child_await(record_child *child, int64_t timeout_ns)
{
    siginfo_t sender;
    struct timespec timeout = {(time_t)(timeout_ns / XT_SECOND), (long)(timeout_ns % XT_SECOND)};
    int number = sigtimedwait(&child->awaited, &sender, &timeout);
    if (number > 0 && number != SIGCHLD && !reached_command(child, number) &&
        sender.si_pid != child->process)
        kill(child->process, number);
    if (!reap(child))
        return false;
    close(child->witness_socket);
    if (child->witness) {
        kill(child->witness, SIGKILL);
        waitpid(child->witness, NULL, 0);
    }
    child->left_processes = !child->had_children && orphans_stay();
    return true;
}

int record_child_imitate(const record_child *child)
{
    if (WIFEXITED(child->status))
        return WEXITSTATUS(child->status);
    int number = WTERMSIG(child->status);
    /* The only core dump should be the command's. */
    prctl(PR_SET_DUMPABLE, 0);
    sigset_t fatal;
    sigemptyset(&fatal);
    sigaddset(&fatal, number);
    signal(number, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &fatal, NULL);
    raise(number);
    return 128 + number;
}
