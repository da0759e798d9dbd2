// What the program that misuse.py writes is built on.

#include <math.h>
#include <redkit.h>
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>

#define STR(text) ((redkit_str){text, sizeof(text) - 1})
#define NOT_UTF8 STR("a\xC3\x28\xFF")
#define NO_DATA ((redkit_str){NULL, 1})
#define ARGS(...) ((redkit_args){(redkit_str[]){__VA_ARGS__}, sizeof((redkit_str[]){__VA_ARGS__}) / sizeof(redkit_str)})
#define OPTION(...) ((redkit_options){&(redkit_option){__VA_ARGS__}, 1})

// An accepted call may still fail, but not for its arguments. No call may panic.
enum expectation { ACCEPTED, REFUSED, EITHER };

static const redkit_outgoing hello = {{"hello", 5}, REDKIT_KIND_TEXT, {NULL, 0}};
static const char *current;
static int calls, failures;
// Ends a call that would wait for ever.
static redkit_cancel *soon;

static void fire(int signal_number) {
  (void)signal_number;
  redkit_cancel_fire(soon);
}

static void ignore(void *context) { (void)context; }

static void overhear(const redkit_event *event, void *context) { (void)event, (void)context; }

static void set_alarm(long micros) { setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = micros}, NULL); }

static void begin(const char *label) {
  set_alarm(0);
  current = label;
  ++calls;
}

static void cancel_soon(void) {
  redkit_cancel *last = soon;
  soon = redkit_cancel_new();
  redkit_cancel_free(last);
  sigaction(SIGALRM, &(struct sigaction){.sa_handler = fire}, NULL);
  set_alarm(100000);
}

static void made(const void *handle, const char *maker) {
  if (handle) return;
  fprintf(stderr, "%s: %s gave no handle: %s\n", current, maker, redkit_last_error().message);
  ++failures;
}

static void expect(enum expectation expected, redkit_code code) {
  const bool refused = code == REDKIT_INVALID_ARGUMENT;
  const bool as_expected = expected == EITHER || refused == (expected == REFUSED);
  // After a long pause of this process, the alarm can come before the call has looked at its arguments.
  if (code == REDKIT_CANCELLED || (as_expected && code != REDKIT_INTERNAL)) return;
  fprintf(stderr, "%s: code %d: %s\n", current, (int)code, code == REDKIT_OK ? "" : redkit_last_error().message);
  ++failures;
}

static int finish(int functions) {
  set_alarm(0);
  printf("%d calls of %d functions, %d wrong\n", calls, functions, failures);
  return failures > 0;
}
