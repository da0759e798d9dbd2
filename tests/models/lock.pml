/* The mutex of core/src/lock. Each contender acquires once, with any number of heartbeats and renewals,
 * and may give up at any step. Inlines are named for the script or function that they follow.
 *
 * Sizes: CONTENDERS, FAULTS, and in ticks LEASE, LIVENESS and TIMEOUT. */

#include "common.pml"

/* The safeguards, each with a promise that breaks without it. */
#define BEAT_CHECK 1       /* fences_grow: Ticket::accept takes only a hand-off that answers the last heartbeat */
#define SHORT_HAND_OFF 2   /* one_holder: a hand-off is trusted for as long as it says, not for a lease */
#define GRANT_FROM_SEND 3  /* one_holder: a grant counts from when its request was sent */
#define RENEW_FROM_SEND 4  /* one_holder: and so does a renewal */
#define TOP_UP 5           /* one_holder: a repeated acquire renews the grant that it finds */
#define RELEASE_OWNER 6    /* one_holder: release.lua checks the holder */
#define END_FIRST 7        /* one_holder: `held` turns false before a release is sent */
#define TOMBSTONE 8        /* nothing_left_behind: a release bars an acquire that is still on its way */
#define DEADLINE 9         /* nothing_left_behind: an acquire cannot outlive that bar */
#define LINE_FIRST 10      /* arrival_order: a free lock goes to the line before it goes to the caller */
#define PASS_ON 11         /* no_idle_lock: a release hands the lock on */

hidden byte one_holder = 1, fences_grow = 2, arrival_order = 3, nothing_left_behind = 4, no_idle_lock = 5;

#define NOBODY 255
#define each(c) for (c : 0 .. CONTENDERS - 1)

mtype = { ACQUIRE, RENEW, RELEASE, GRANTED, BUSY, IN_LINE, LATE, YES, NO, ASKING, WAITING, HOLDING, LEAVING, GONE };

typedef Request {
  mtype script;
  byte from;
  bool join;
  bool last_beat;  /* Stands for the heartbeat's number: whether it is still the sender's latest. */
  byte place;
  byte in_time;
  bool bury
}

typedef Contender {
  mtype phase;
  Request out;     /* On its way, unless there is a reply. */
  mtype reply;
  byte reply_place;
  bool reply_outranked;  /* A rival has had a larger fence than the one in the reply. */
  byte age;        /* Of the last heartbeat or renewal. */
  byte place;
  bool stray_request;
  byte trust;      /* The guard says `held` while this is above 0. */
  byte hand_off;   /* The good_for of one that it would accept, which arrives at any time or never. */
  bool hand_off_outranked
}

Contender client[CONTENDERS];
Request stray[FAULTS];

/* The server. */
byte holder = NOBODY, ttl, last_place;
byte line[CONTENDERS], alive[CONTENDERS], tombstone[CONTENDERS];
bool seen_last_beat[CONTENDERS];

/* Scratch, within one step. */
hidden byte i, j, first, answer, answer_place, callers_turn, count;

inline clear(request) {
  request.script = 0; request.from = 0; request.join = false; request.last_beat = false;
  request.place = 0; request.in_time = 0; request.bury = false
}

inline leave_line(waiter) {
  line[waiter] = 0; alive[waiter] = 0; seen_last_beat[waiter] = false
}

inline give(winner) {
  each(j) {
    if
    :: j != winner ->
      promise(arrival_order, holder == winner || alive[j] == 0 || line[winner] > 0 && line[winner] < line[j]);
      client[j].reply_outranked = client[j].reply == GRANTED;
      client[j].hand_off_outranked = client[j].hand_off > 0
    :: else
    fi
  }
  holder = winner
}

inline pass_on(id) {
  do
  :: first = NOBODY;
    each(i) {
      first = (line[i] > 0 && (first == NOBODY || line[i] < line[first]) -> i : first)
    }
    callers_turn = first == NOBODY || first == id;
    if
    :: callers_turn -> break
    :: !callers_turn && alive[first] == 0 -> leave_line(first)
    :: else ->
      give(first);
      ttl = least(alive[first], LEASE);
      if
      :: client[first].phase == WAITING || client[first].phase == ASKING ->
        client[first].hand_off = (seen_last_beat[first] || !with(BEAT_CHECK) -> ttl + LIVENESS - alive[first] : 0);
        client[first].hand_off_outranked = false
      :: else
      fi;
      leave_line(first);
      break
    fi
  od
}

inline acquire_lua(request, id) {
  answer = 0; answer_place = 0;
  if
  :: request.in_time == 0 && with(DEADLINE) -> answer = LATE
  :: else ->
    if
    :: tombstone[id] > 0 -> answer = BUSY
    :: tombstone[id] == 0 && holder == id -> give(id); ttl = (with(TOP_UP) -> LEASE : ttl); answer = GRANTED
    :: tombstone[id] == 0 && holder == NOBODY ->
      if
      :: with(LINE_FIRST) -> pass_on(id)
      :: else -> callers_turn = true
      fi;
      if
      :: callers_turn -> give(id); ttl = LEASE; leave_line(id); answer = GRANTED
      :: else
      fi
    :: else
    fi
  fi;
  if
  :: answer == 0 && !request.join -> answer = BUSY
  :: answer == 0 && request.join ->
    line[id] = (line[id] > 0 -> line[id] : request.place);
    if
    :: line[id] == 0 -> last_place++; line[id] = last_place
    :: else
    fi;
    alive[id] = LIVENESS; seen_last_beat[id] = request.last_beat;
    answer = IN_LINE; answer_place = line[id]
  :: else
  fi
}

inline release_lua(request, id) {
  if
  :: holder == id || !with(RELEASE_OWNER) -> holder = NOBODY; ttl = 0
  :: else
  fi;
  leave_line(id);
  tombstone[id] = (request.bury && with(TOMBSTONE) -> TIMEOUT : tombstone[id]);
  if
  :: holder == NOBODY && with(PASS_ON) -> pass_on(id)
  :: else
  fi;
  each(i) { promise(no_idle_lock, holder != NOBODY || alive[i] == 0) }
  answer = YES
}

inline serve(request) {
  answer_place = 0;
  if
  :: request.script == ACQUIRE -> acquire_lua(request, request.from)
  :: request.script == RELEASE -> release_lua(request, request.from)
  :: request.script == RENEW ->
    if
    :: holder == request.from -> ttl = LEASE; answer = YES
    :: else -> answer = NO
    fi
  fi
}

#define me client[_pid]
#define IDLE (me.out.script == 0)
#define left(time, safeguard) (with(safeguard) -> time - least(me.age, time) : time)

inline forget_reply() { me.reply = 0; me.reply_place = 0; me.reply_outranked = false }

inline forget_hand_off() { me.hand_off = 0; me.hand_off_outranked = false }

inline end_request() { clear(me.out); forget_reply() }

inline ask(joining) {
  for (i : 0 .. FAULTS - 1) { stray[i].last_beat = stray[i].last_beat && stray[i].from != _pid }
  seen_last_beat[_pid] = false;
  if
  :: with(BEAT_CHECK) -> forget_hand_off()
  :: else
  fi;
  me.phase = ASKING; me.age = 0;
  me.out.script = ACQUIRE; me.out.from = _pid; me.out.join = joining; me.out.last_beat = true;
  me.out.place = me.place; me.out.in_time = TIMEOUT
}

inline start_hold(time, outranked) {
  me.trust = left(time, GRANT_FROM_SEND);
  promise(fences_grow, me.trust == 0 || !outranked);
  me.phase = HOLDING; me.age = 0; me.place = 0;
  end_request(); forget_hand_off()
}

inline surrender() {
  end_request(); forget_hand_off();
  me.trust = (with(END_FIRST) -> 0 : me.trust);
  me.phase = LEAVING; me.age = 0; me.place = 0;
  me.out.script = RELEASE; me.out.from = _pid; me.out.bury = me.stray_request; me.stray_request = false
}

/* The reply is lost, or the request is, or it is still on its way. It stays in `out`, to be repeated. */
inline go_unanswered() {
  if
  :: me.reply == 0 ->
    stray[faults].script = me.out.script; stray[faults].from = _pid; stray[faults].join = me.out.join;
    stray[faults].last_beat = me.out.last_beat; stray[faults].place = me.out.place;
    stray[faults].in_time = me.out.in_time; stray[faults].bury = me.out.bury
  :: else -> forget_reply()
  fi;
  me.stray_request = me.stray_request || me.out.script == ACQUIRE;
  faults++
}

/* Contenders are alike, so they may as well start in turn. */
#define MAY_START (me.phase == 0 && (_pid == 0 || client[_pid - 1].phase != 0))

active [CONTENDERS] proctype contender() {
end:
  do
  :: d_step { MAY_START -> ask(true) }
  :: d_step { MAY_START -> ask(false) }
  :: d_step { me.phase == WAITING -> ask(true) }
  :: d_step { !IDLE && me.reply == 0 -> serve(me.out); me.reply = answer; me.reply_place = answer_place }
  :: d_step { !IDLE && faults < FAULTS -> go_unanswered() }
  :: d_step { me.phase == ASKING && faults < FAULTS -> go_unanswered(); surrender() }
  :: d_step { me.phase == HOLDING && !IDLE && faults < FAULTS -> go_unanswered(); surrender() }

  :: d_step { me.reply == GRANTED -> start_hold(LEASE, me.reply_outranked) }
  :: d_step { me.reply == GRANTED || me.reply == LATE -> count = me.out.join; end_request(); ask(count) }
  :: d_step { me.reply == IN_LINE -> me.place = me.reply_place; me.phase = WAITING; end_request() }
  :: d_step { me.reply == BUSY && !me.stray_request -> me.phase = GONE; me.age = 0; end_request() }
  :: d_step { me.reply == BUSY && me.stray_request || me.reply == LATE || me.reply == NO -> surrender() }
  :: d_step {
      me.phase == WAITING && me.hand_off > 0 ->
      count = (with(SHORT_HAND_OFF) -> me.hand_off : LEASE);
      start_hold(count, me.hand_off_outranked)
    }

  :: d_step { me.phase == HOLDING && IDLE && me.trust > 0 -> me.out.script = RENEW; me.out.from = _pid }
  :: d_step {
      me.phase == HOLDING && me.reply == YES ->
      me.trust = (me.trust > 0 -> most(me.trust, left(LEASE, RENEW_FROM_SEND)) : 0);
      me.age = 0; end_request()
    }
  :: d_step { (me.phase == WAITING || me.phase == HOLDING) && IDLE -> surrender() }
  :: d_step { me.phase == LEAVING && me.reply == YES -> me.phase = GONE; me.trust = 0; end_request() }
  od
}

active [FAULTS] proctype network() {
end:
  do
  :: d_step { stray[_pid - CONTENDERS].script != 0 -> serve(stray[_pid - CONTENDERS]); clear(stray[_pid - CONTENDERS]) }
  od
}

active proctype clock() {
  do
  :: d_step {
      count_down(ttl);
      holder = (ttl > 0 -> holder : NOBODY);
      count = 0;
      each(i) {
        count_down(alive[i]); count_down(tombstone[i]); count_down(client[i].trust); count_down(client[i].out.in_time);
        count = count + alive[i];
        if
        :: client[i].phase == WAITING || client[i].out.script == ACQUIRE || client[i].out.script == RENEW ->
          client[i].age = least(client[i].age + 1, most(LEASE, LIVENESS))
        :: else
        fi
      }
      each(i) {
        if
        :: count == 0 -> leave_line(i)  /* The line's own TTL. */
        :: else
        fi
      }
      for (i : 0 .. FAULTS - 1) {
        count_down(stray[i].in_time);
        if
        :: stray[i].script == ACQUIRE && stray[i].in_time == 0 && with(DEADLINE) -> clear(stray[i])
        :: else
        fi
      }
    }
  od
}

active proctype promises() {
  do
  :: d_step {
      each(i) {
        /* Stronger than that no two guards say `held`: no rival could win, were there one. */
        promise(one_holder, client[i].trust == 0 || holder == i);
        promise(nothing_left_behind, client[i].phase != GONE || holder != i && line[i] == 0)
      }
    }
  od
}
