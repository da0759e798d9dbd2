/* Shared by the models.
 *
 * Time passes in ticks, at any moment and with nothing obliged to happen between two of them. So every
 * pause and delay is covered, and a crash is a pause that never ends. Times are kept as countdowns, so
 * runs of any length have finitely many states. All clocks run at one rate. */

/* Names are variables with distinct values above 0, so that spin prints them. PROMISE picks one alone. */
#ifdef PROMISE
#define promise(name, condition) assert((condition) || name != PROMISE)
#else
#define promise(name, condition) assert((condition) || !name)
#endif

/* The checker can be told to leave out one safeguard, to show that it is then missed. */
#define with(safeguard) (WITHOUT != safeguard)
#ifndef WITHOUT
#define WITHOUT 0
#endif

#define count_down(timer) timer = (timer > 0 -> timer - 1 : 0)
#define least(a, b) ((a) < (b) -> (a) : (b))
#define most(a, b) ((a) > (b) -> (a) : (b))

/* How many requests have gone unanswered. Each may be left on the network as a stray. */
byte faults;
