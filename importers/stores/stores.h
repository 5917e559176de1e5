/* Other stores of exectime, in either format. */
#ifndef XT_STORES_H
#define XT_STORES_H

#include "importers/reader/reader.h"

extern const xt_importer xt_store_importer;

#endif
