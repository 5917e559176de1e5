/* The two forms in which `predict` prints. */
#ifndef CLI_PREDICT_VIEW_H
#define CLI_PREDICT_VIEW_H

#include <exectime/predict.h>

exectime_status *cli_print_prediction_json(const exectime_prediction *prediction);
exectime_status *cli_print_prediction_table(const exectime_prediction *prediction);

/* exectime_prediction_op or exectime_prediction_block. */
typedef const exectime_predicted_part *cli_part_fn(const exectime_prediction *prediction,
                                                   size_t number);

#endif
