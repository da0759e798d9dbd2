// For operators: who holds a lock and who waits.

#pragma once

#include <cstdint>

#include "values.hpp"

namespace redkit {

enum class LockKind {
  free = REDKIT_LOCK_FREE,
  mutex = REDKIT_LOCK_MUTEX,
  read_write = REDKIT_LOCK_READ_WRITE,
  semaphore = REDKIT_LOCK_SEMAPHORE,
};

// One who holds a lock or waits for it. Of a holder that is not redkit, only expires_in is known.
struct Party {
  std::string label;
  std::string host;
  std::uint32_t process;
  // When it got the lock or began to wait, by the server's clock.
  Time since;
  std::uint64_t weight;
  // Whether others may hold the lock beside it.
  bool shared;
  // What is left of a holder's lease.
  std::chrono::milliseconds expires_in;
  bool revoked;
};

// A lock at one instant.
struct LockState {
  LockKind kind;
  // For a semaphore.
  std::uint64_t permits;
  std::vector<Party> holders;
  std::vector<Party> waiters;
};

namespace detail {

inline LockState take(redkit_lock_state* handle) {
  using std::chrono::milliseconds;
  const Owned<redkit_lock_state, redkit_lock_state_free> owned{handle};
  const auto summary = redkit_lock_state_summary(handle);
  LockState state{static_cast<LockKind>(summary.kind), summary.permits, {}, {}};
  redkit_party party;
  for (std::size_t i = 0; redkit_lock_state_party(handle, i, &party); ++i) {
    (i < summary.holders ? state.holders : state.waiters)
        .push_back({std::string{view(party.label)}, std::string{view(party.host)}, party.process,
                    Time{milliseconds{party.since}}, party.weight, party.shared, milliseconds{party.expires_in},
                    party.revoked});
  }
  return state;
}

}  // namespace detail
}  // namespace redkit
