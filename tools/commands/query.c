/* exectime query */
#include "libprofiler/base/error.h"
#include "libprofiler/base/json_put.h"
#include "libprofiler/base/units.h"
#include "tools/cli/cli.h"
#include "tools/cli/inventory.h"

#include <exectime/estimate.h>

#include <inttypes.h>

enum { BACKEND = CLI_FIRST_KEY, OP, TO, SIZE, SHAPE, QUANTIZED, GUESS, FORMAT };

typedef struct query {
    const char *backend;
    const char *to;
    const char *shape;
    exectime_op op;
    bool has_size;
    bool guess;
    bool json;
} query;

static exectime_status *check_op_name(const char *name)
{
    exectime_op *op = NULL;
    exectime_status *status = exectime_op_parse(name, "float[]->", &op);
    exectime_op_free(op);
    return status;
}

static exectime_status *on_option(void *user, int key, const char *value)
{
    query *self = user;
    switch (key) {
    case BACKEND:
        XT_TRY(cli_set_once(&self->backend, value));
        return cli_check_backend(value);
    case OP:
        XT_TRY(cli_set_once(&self->op.name, value));
        return check_op_name(value);
    case TO:
        XT_TRY(cli_set_once(&self->to, value));
        return cli_check_backend(value);
    case SIZE:
        self->has_size = true;
        return cli_parse_count(value, 0, INT64_MAX, &self->op.size);
    case SHAPE:
        return cli_set_once(&self->shape, value);
    case GUESS:
        self->guess = true;
        return NULL;
    case QUANTIZED:
        self->op.quantized = true;
        return NULL;
    default:
        return cli_parse_format(value, &self->json);
    }
}

static exectime_status *check(void *user)
{
    const query *self = user;
    if (!self->backend)
        return xt_error(EXECTIME_ERROR_ARGUMENT, "--backend is required");
    if (!self->op.name == !self->to)
        return xt_error(EXECTIME_ERROR_ARGUMENT, "give either --op, or --to for a transfer");
    if (self->to && (self->shape || self->guess))
        return xt_error(EXECTIME_ERROR_ARGUMENT, "--shape and --guess are for ops, not transfers");
    if (!self->has_size && !self->shape)
        return xt_error(EXECTIME_ERROR_ARGUMENT, "--size is required%s",
                        self->to ? "" : ", or else --shape");
    return NULL;
}

static const cli_command command = {
    .name = "exectime query",
    .operands = "STORE",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Say how long an op or a transfer will take, and what that rests on.",
    .details = "The exit status is 1 if the cost is unknown or the op is unsupported.",
    .example = "exectime query profile.db --backend cpu --op Conv --size 1000000",
    .options =
        (const cli_option[]){
            {"backend", BACKEND, "B", "Where the op runs, or the transfer starts: ID or ID@DEVICE"},
            {"op", OP, "OP", "The op's name"},
            {"to", TO, "B2", "Ask about a transfer to this backend"},
            {"size", SIZE, "BYTES", "The bytes of all inputs and outputs together"},
            {"shape", SHAPE, "TEXT", "The op's tensors, as in 'float[1,8],float[8,4]->float[1,4]'"},
            {"guess", GUESS, NULL, "Guess an op that never ran, from the device's others"},
            CLI_CHOOSE_SETTING_OPTION,
            {"quantized", QUANTIZED, NULL, "The first input is of an integer-quantized type"},
            CLI_FORMAT_OPTION(FORMAT),
            {0},
        },
    .on_option = on_option,
    .check = check,
};

static bool has_time(const exectime_estimate *estimate)
{
    return estimate->basis != EXECTIME_BASIS_UNKNOWN &&
           estimate->basis != EXECTIME_BASIS_UNSUPPORTED;
}

static void put_time(json_object **object, const char *name, int64_t ns, bool known)
{
    if (known)
        xt_json_put_integer(object, name, ns);
    else
        xt_json_put_null(object, name);
}

static exectime_status *print_json(const exectime_estimate *estimate)
{
    json_object *object = json_object_new_object();
    bool known = has_time(estimate);
    put_time(&object, "ns", estimate->ns, known);
    xt_json_put_text(&object, "basis", exectime_basis_name(estimate->basis));
    put_time(&object, "low_ns", estimate->low_ns, known);
    put_time(&object, "high_ns", estimate->high_ns, known);
    put_time(&object, "mean_host_ns", estimate->mean_host_ns, known);
    xt_json_put_integer(&object, "samples", (int64_t)estimate->samples);
    put_time(&object, "cost_ns", estimate->cost_ns, known);
    put_time(&object, "recent_ns", estimate->recent_ns, known);
    xt_json_put_bool(&object, "drifted", estimate->drifted);
    return cli_print_json(object);
}

static void print_text(const exectime_estimate *estimate)
{
    const char *basis = exectime_basis_name(estimate->basis);
    if (!has_time(estimate)) {
        cli_print("%s", basis);
        return;
    }
    cli_print("%s (%s, from %" PRIu64 " sample%s; 80%% range %s to %s)",
              xt_duration_text(estimate->ns).text, basis, estimate->samples,
              cli_plural(estimate->samples), xt_duration_text(estimate->low_ns).text,
              xt_duration_text(estimate->high_ns).text);
    if (estimate->drifted)
        cli_print("it has drifted: lately it takes %s", xt_duration_text(estimate->recent_ns).text);
    if (estimate->cost_ns > (estimate->drifted ? estimate->recent_ns : estimate->ns))
        cli_print("launching it takes the host longer: %s",
                  xt_duration_text(estimate->cost_ns).text);
}

static exectime_status *ask(exectime_store *store, const query *self, exectime_estimate *estimate)
{
    const exectime_op *op = &self->op;
    if (self->guess)
        return exectime_store_guess(store, self->backend, op, estimate);
    return self->to ? exectime_store_expect_transfer(store, self->backend, self->to, op->size,
                                                     op->quantized, estimate)
                    : exectime_store_expect(store, self->backend, op, estimate);
}

static exectime_status *explain_unknown(exectime_store *store, const query *self)
{
    query other = *self;
    other.op.quantized = !self->op.quantized;
    exectime_estimate estimate = {.struct_size = sizeof estimate};
    XT_TRY(ask(store, &other, &estimate));
    if (!has_time(&estimate))
        cli_note_inventory(store, self->backend, self->to);
    else if (other.op.quantized)
        cli_note("only its quantized form has times: add --quantized");
    else
        cli_note("only its unquantized form has times: leave out --quantized");
    return NULL;
}

static exectime_status *answer(exectime_store *store, const query *self,
                               exectime_estimate *estimate)
{
    XT_TRY(ask(store, self, estimate));
    if (estimate->basis == EXECTIME_BASIS_UNKNOWN)
        XT_TRY(explain_unknown(store, self));
    if (self->json)
        return print_json(estimate);
    print_text(estimate);
    return NULL;
}

/* --size outranks the tensors' bytes, which a type of a runtime's own does not tell. */
static exectime_status *read_shape(query *self, exectime_op **parsed)
{
    XT_TRY(xt_error_within(exectime_op_parse(self->op.name, self->shape, parsed), "--shape"));
    exectime_op given = self->op;
    self->op = **parsed;
    self->op.size = self->has_size ? given.size : self->op.size;
    self->op.quantized |= given.quantized;
    return NULL;
}

int cli_query(int argc, char **argv)
{
    query self = {.op = {.struct_size = sizeof self.op}};
    const char *path = cli_parse(&command, argc, argv, &self).values[0];
    exectime_store *store = NULL;
    exectime_estimate estimate = {.struct_size = sizeof estimate};
    exectime_op *parsed = NULL;
    exectime_status *status = self.shape ? read_shape(&self, &parsed) : NULL;
    if (!status)
        status = cli_open_read_only(path, &store);
    if (!status)
        status = answer(store, &self, &estimate);
    exectime_store_free(store);
    exectime_op_free(parsed);
    if (status)
        return cli_fail(status);
    return has_time(&estimate) ? CLI_DONE : CLI_FINDING;
}
