/* The execution graph that OpenVINO's benchmark_app writes, and its report of the latency. */
#ifndef XT_OPENVINO_H
#define XT_OPENVINO_H

#include "importers/reader/reader.h"

extern const xt_importer xt_openvino_graph_importer;
extern const xt_importer xt_openvino_report_importer;

#endif
