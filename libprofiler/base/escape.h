/* Users' text, made safe to show. */
#ifndef XT_ESCAPE_H
#define XT_ESCAPE_H

/* A copy for free(), or NULL without memory, in which nothing can steer a terminal, end the line or
 * reorder the text around it. Control characters and malformed bytes become "\x1b", and C1
 * controls, line separators and the marks of text direction become "\u202e". */
char *xt_escape_text(const char *text);

#endif
