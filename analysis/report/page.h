#ifndef XT_REPORT_PAGE_H
#define XT_REPORT_PAGE_H

/* The page without its data, line by line, ending in NULL. The build makes it from page/. */
extern const char *const xt_report_page[];

#endif
