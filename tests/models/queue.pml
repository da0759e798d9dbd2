/* One queue's claims, acks and recovery, as in core/src/queue, with two messages. A consumer here is one
 * token, so one that starts afresh is the next consumer. Inlines are named for the script that they follow.
 *
 * A claim takes any of the ready messages, or none, which covers sends, priorities, delays, pauses and
 * rate limits. A message is either ended (acked or dead) or returned (in whatever way).
 *
 * Sizes: CONSUMERS, EXCHANGES each (at most 4), FAULTS, SLOW_RECOVERY (0 or 1), and in ticks LEASE and TIMEOUT. */

#include "common.pml"

/* The safeguards, each with a promise that breaks without it. */
#define SAME_BATCH 1       /* none_lost: a repeat gets the batch that the first copy claimed */
#define BASE_CHECK 2       /* one_holder: an exchange must follow the one on record */
#define RECEIPT 3          /* nothing_left_behind: a consumer that is off the record leaves a receipt */
#define CLAIM_RECEIPT 4    /* none_lost: so does any repeat, as its consumer may be recovered before a late copy comes */
#define DEADLINE 5         /* none_lost: an exchange cannot outlive the receipt */
#define LEASE_FROM_SEND 6  /* one_holder: a lease counts from when its request was sent */
#define EXPIRY_CHECK 7     /* one_holder: recover.lua leaves a live consumer alone */
#define RECORD_CHECK 8     /* acks_stand: and one whose record is not the one that was read */
#define SAME_EXPIRY 9      /* none_lost: and one that has made the same record again since */
#define COMMIT_CHECK 10    /* commits_once: a transaction acks only what is on record as unsettled */
#define COMMIT_MARK 11     /* acks_stand: and what it has acked is not returned */

hidden byte none_lost = 1, none_doubled = 2, one_holder = 3, acks_stand = 4, commits_once = 5, nothing_left_behind = 6;

/* A set of messages, or of places in a batch, is two bits. A byte has one such set for each exchange. */
#define BOTH 3
#define at(number, set) ((set) << (2 * (number) - 2))
#define part(sets, number) ((sets) >> (2 * (number) - 2) & BOTH)
#define places_of(batch) ((batch) == 2 -> 1 : (batch))
#define pick(batch, places) ((batch) == 2 -> ((places) & 1) << 1 : (batch) & (places))
#define each_batch(n) for (n : 1 .. EXCHANGES)

mtype = { SENT, HAUL, LOST, LATE, READ_RECORD, READ_BATCHES, RECOVER };

typedef Trip {
  byte from, number, base, manifest, returned, emptied, in_time;
  bool repeated
}

typedef Consumer {
  Trip out;
  mtype status;
  byte reply_batch;
  byte number, base;
  byte batches, unsettled;  /* Its holdings. */
  byte ending;              /* The messages that the trip under way ends. */
  byte age, trust;
  bool lost
}

typedef Recoverer {
  mtype step;
  byte token, last, count, manifest, batches, expiry
}

Consumer client[CONSUMERS];
Recoverer rescuer;
Trip stray[FAULTS];

/* The server. */
byte ready = BOTH;
byte last[CONSUMERS], count[CONSUMERS], manifest[CONSUMERS], batches[CONSUMERS], committed[CONSUMERS];
byte lease[CONSUMERS], receipt[CONSUMERS], receipt_ttl[CONSUMERS];

/* What handlers have ended, what of that they were told is stored, and what transactions have acked. */
byte ended, confirmed, transacted;

/* Scratch, within one step. */
hidden byte i, n, set, seen, answer, answer_batch, held, view;

#define on_record(token, number) \
  ((last[token] == number -> places_of(part(batches[token], number)) : part(manifest[token], number)) \
    & ~part(committed[token], number))

inline count_bits(bits) {
  held = 0;
  for (i : 0 .. 7) { held = held + ((bits) >> i & 1) }
}

inline clear(trip) {
  trip.from = 0; trip.number = 0; trip.base = 0; trip.manifest = 0; trip.returned = 0; trip.emptied = 0;
  trip.in_time = 0; trip.repeated = false
}

inline end_recovery() {
  rescuer.step = 0; rescuer.token = 0; rescuer.last = 0; rescuer.count = 0; rescuer.manifest = 0;
  rescuer.batches = 0; rescuer.expiry = 0
}

/* A recovery that has read another expiry can only be refused from now on, so it ends here. */
inline renew(id) {
  lease[id] = LEASE;
  if
  :: rescuer.token == id && rescuer.expiry != LEASE && with(SAME_EXPIRY) -> end_recovery()
  :: else
  fi
}

inline forget_consumer(id) { last[id] = 0; count[id] = 0; manifest[id] = 0; lease[id] = 0 }

inline leave_receipt(id, value) { receipt[id] = (with(RECEIPT) -> value : 0); receipt_ttl[id] = TIMEOUT }

/* The elements that return are the caller's copies, and not the server's. */
inline settle_lua(id, copies, returning, emptying) {
  each_batch(n) {
    set = pick(part(copies, n), part(returning, n) & ~(with(COMMIT_MARK) -> part(committed[id], n) : 0));
    promise(none_doubled, (ready & set) == 0);
    ready = ready | set;
    set = (part(emptying, n) > 0 -> at(n, BOTH) : 0);
    batches[id] = batches[id] & ~set; committed[id] = committed[id] & ~set
  }
}

inline exchange_lua(trip, id, offer) {
  answer = HAUL; answer_batch = 0;
  if
  :: last[id] == trip.number && with(SAME_BATCH) ->
    renew(id); answer_batch = part(batches[id], trip.number);
    if
    :: with(CLAIM_RECEIPT) -> leave_receipt(id, trip.number)
    :: else
    fi
  :: else ->
    if
    :: last[id] == 0 && receipt[id] >= trip.number -> answer = (trip.manifest == 0 -> HAUL : LOST)
    :: else ->
      if
      :: last[id] != trip.base && last[id] != trip.number && with(BASE_CHECK) -> answer = LOST
      :: else ->
        if
        :: trip.in_time == 0 && with(DEADLINE) -> answer = LATE
        :: else -> settle_and_claim(trip, id, offer)
        fi
      fi
    fi
  fi
}

inline settle_and_claim(trip, id, offer) {
  settle_lua(id, client[id].batches, trip.returned, trip.emptied);
  answer_batch = ready & offer;
  ready = ready & ~answer_batch;
  set = (answer_batch > 0 -> at(trip.number, BOTH) : 0);
  batches[id] = batches[id] & ~set | at(trip.number, answer_batch);
  count_bits(trip.manifest | at(trip.number, answer_batch));
  if
  :: held == 0 && last[id] != 0 || trip.repeated && (held == 0 || with(CLAIM_RECEIPT)) -> leave_receipt(id, trip.number)
  :: else
  fi;
  if
  :: held > 0 -> last[id] = trip.number; count[id] = held; manifest[id] = trip.manifest; renew(id)
  :: else -> forget_consumer(id)
  fi
}

#define me client[_pid]
#define AT_REST (me.status == 0 && !me.lost)
/* Consumers are alike, so they may as well start in turn. */
#define MAY_SEND (AT_REST && me.number < EXCHANGES && (_pid == 0 || client[_pid - 1].number > 0))

/* Settles the places that hold these messages, and sends the trip. */
inline prepare(to_end, to_return) {
  each_batch(n) {
    for (i : 0 .. 1) {
      set = pick(part(me.batches, n), part(me.unsettled, n) & (1 << i));
      if
      :: set & (to_end | to_return) ->
        me.unsettled = me.unsettled & ~at(n, 1 << i);
        me.ending = me.ending | set & to_end;
        me.out.returned = me.out.returned | (set & to_return -> at(n, 1 << i) : 0);
        me.out.emptied = me.out.emptied | (part(me.unsettled, n) == 0 -> at(n, 1) : 0)
      :: else
      fi
    }
  }
  ended = ended | me.ending;
  me.number++; me.status = SENT; me.age = 0;
  me.out.from = _pid; me.out.number = me.number; me.out.base = me.base; me.out.manifest = me.unsettled;
  me.out.in_time = TIMEOUT
}

/* The reply is lost, or the request is, or it is still on its way. The trip is repeated. */
inline go_unanswered() {
  if
  :: me.status == SENT ->
    stray[faults].from = _pid; stray[faults].number = me.out.number; stray[faults].base = me.out.base;
    stray[faults].manifest = me.out.manifest; stray[faults].returned = me.out.returned;
    stray[faults].emptied = me.out.emptied; stray[faults].in_time = me.out.in_time;
    stray[faults].repeated = me.out.repeated
  :: else
  fi;
  me.status = SENT; me.reply_batch = 0; me.out.repeated = true;
  faults++
}

inline end_trip() { clear(me.out); me.status = 0; me.reply_batch = 0; me.ending = 0; me.age = 0 }

inline serve(offer) { exchange_lua(me.out, _pid, offer); me.status = answer; me.reply_batch = answer_batch }

/* transaction.lua, for any message that this consumer has ever had: a commit too can arrive late. */
inline commit(number, place) {
  set = pick(part(me.batches, number), place);
  promise(commits_once, (transacted & set) == 0);
  transacted = transacted | set; ended = ended | set; confirmed = confirmed | set;
  committed[_pid] = committed[_pid] | at(number, place)
}
#define may_commit(number, place) \
  pick(part(me.batches, number), place) && (on_record(_pid, number) & place || !with(COMMIT_CHECK))

#define EITHER_PLACE(number) \
  :: d_step { may_commit(number, 1) -> commit(number, 1) } \
  :: d_step { may_commit(number, 2) -> commit(number, 2) }
#define FATES(to_end, to_return) :: d_step { MAY_SEND -> prepare(to_end, to_return) }
#define ANY_OFFER(condition, action) \
  :: d_step { condition -> action(0) } :: d_step { condition -> action(1) } \
  :: d_step { condition -> action(2) } :: d_step { condition -> action(3) }

active [CONSUMERS] proctype consumer() {
end:
  do
  FATES(0, 0) FATES(0, 1) FATES(0, 2) FATES(0, 3) FATES(1, 0) FATES(1, 2) FATES(2, 0) FATES(2, 1) FATES(3, 0)
  ANY_OFFER(me.status == SENT, serve)
  EITHER_PLACE(1) EITHER_PLACE(2) EITHER_PLACE(3) EITHER_PLACE(4)
  :: d_step { me.status != 0 && faults < FAULTS -> go_unanswered() }
  /* Consumer::exchange tries again for ever, each time with a new deadline. */
  :: d_step { me.status == LATE || me.status == SENT && me.out.repeated -> me.status = SENT; me.out.in_time = TIMEOUT; me.age = 0 }
  :: d_step { me.status == LOST -> me.lost = true; me.base = 0; me.unsettled = 0; me.trust = 0; end_trip() }
  :: d_step {
      me.status == HAUL ->
      confirmed = confirmed | me.ending;
      me.batches = me.batches | at(me.number, me.reply_batch);
      me.unsettled = me.unsettled | at(me.number, places_of(me.reply_batch));
      me.base = (me.unsettled > 0 -> me.number : 0);
      me.trust = most(me.trust, LEASE - (with(LEASE_FROM_SEND) -> me.age : 0));
      end_trip()
    }
  od
}

#define late stray[_pid - CONSUMERS]
inline arrive(offer) { exchange_lua(late, late.from, offer); clear(late) }

active [FAULTS] proctype network() {
end:
  do
  ANY_OFFER(late.number != 0, arrive)
  od
}

/* recovery.rs. It may pick a consumer that is alive by now. */
#define SAME_RECORD (rescuer.last == last[id] && rescuer.count == count[id] && rescuer.manifest == manifest[id])
#define EXPIRED(id) (last[id] != 0 && (lease[id] == 0 || !with(EXPIRY_CHECK)))

inline recover_lua(id, its_last, its_manifest, its_batches) {
  seen = its_manifest | (its_last > 0 -> at(its_last, BOTH) : 0);
  view = its_batches;
  settle_lua(id, view, seen, view);
  forget_consumer(id)
}

inline recover_at_once(id) { recover_lua(id, last[id], manifest[id], batches[id]) }

inline read_expiry(id) { rescuer.step = READ_RECORD; rescuer.token = id; rescuer.expiry = lease[id] }

/* Any number of recoveries are quick. One at a time is slow between its steps, or is a late copy. */
active proctype recoverers() {
end:
  do
  :: d_step { EXPIRED(0) -> recover_at_once(0) }
  :: d_step { EXPIRED(CONSUMERS - 1) -> recover_at_once(CONSUMERS - 1) }
#define id rescuer.token
  :: d_step { SLOW_RECOVERY && rescuer.step == 0 && last[0] != 0 -> read_expiry(0) }
  :: d_step { SLOW_RECOVERY && rescuer.step == 0 && last[CONSUMERS - 1] != 0 -> read_expiry(CONSUMERS - 1) }
  :: d_step {
      rescuer.step == READ_RECORD ->
      rescuer.last = last[id]; rescuer.count = count[id]; rescuer.manifest = manifest[id]; rescuer.step = READ_BATCHES
    }
  :: d_step {
      rescuer.step == READ_BATCHES ->
      each_batch(n) {
        set = (n == rescuer.last || part(rescuer.manifest, n) > 0 -> at(n, BOTH) : 0);
        rescuer.batches = rescuer.batches | batches[id] & set
      }
      rescuer.step = RECOVER
    }
  :: d_step {
      rescuer.step == RECOVER ->
      if
      :: EXPIRED(id) && (SAME_RECORD || !with(RECORD_CHECK)) ->
        recover_lua(id, rescuer.last, rescuer.manifest, rescuer.batches)
      :: else
      fi;
      end_recovery()
    }
#undef id
  od
}

active proctype clock() {
  do
  :: d_step {
      for (i : 0 .. CONSUMERS - 1) {
        count_down(lease[i]); count_down(receipt_ttl[i]); count_down(client[i].trust); count_down(client[i].out.in_time);
        receipt[i] = (receipt_ttl[i] > 0 -> receipt[i] : 0);
        client[i].age = (client[i].status != 0 -> least(client[i].age + 1, LEASE) : 0)
      }
      for (i : 0 .. FAULTS - 1) { count_down(stray[i].in_time) }
      count_down(rescuer.expiry)
    }
  od
}

active proctype promises() {
  do
  :: d_step {
      seen = ready; held = 0;
      for (i : 0 .. CONSUMERS - 1) {
        each_batch(n) {
          set = pick(part(batches[i], n), on_record(i, n));
          promise(none_doubled, (seen & set) == 0);
          seen = seen | set;
          set = (client[i].trust > 0 -> pick(part(client[i].batches, n), part(client[i].unsettled, n)) & ~transacted : 0);
          promise(one_holder, ((held | ready) & set) == 0);
          held = held | set
        }
        /* No batch without a record, and no record of a consumer that knows of none. */
        promise(nothing_left_behind, last[i] != 0 || batches[i] == 0 && committed[i] == 0);
        promise(nothing_left_behind, last[i] == 0 || client[i].status != 0 || client[i].base != 0)
      }
      promise(none_lost, (seen | ended) == BOTH);
      promise(acks_stand, (seen & confirmed) == 0)
    }
  od
}
