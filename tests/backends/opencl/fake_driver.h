/* An OpenCL 1.2 driver that misbehaves on request, loaded by the real ICD loader. It runs nothing:
 * a kernel "takes" as many nanoseconds as its global size, and its name says what goes wrong.
 *
 *   "fails"      ends with an error status, and has stamps all the same
 *   "backwards"  has its END before its START
 *   "held"       stays queued until its queue is flushed or finished
 *   "unified"    has an argument, which is never set in a way that a hook could see
 *   "refused"    is not accepted by the enqueue
 *
 * Its dispatch table is read-only, and ends with OpenCL 1.2, in front of an unreadable page. */
#ifndef FAKE_DRIVER_H
#define FAKE_DRIVER_H

#define FAKE_DEVICE_NAME "Fake device"

/* For clGetContextInfo. Each gives a size_t. */
#define FAKE_EVENTS_MADE 0xFA00
#define FAKE_EVENTS_ALIVE 0xFA01

#endif
