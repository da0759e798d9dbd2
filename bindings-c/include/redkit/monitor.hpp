// Events, counters and health.

#pragma once

#include <functional>

#include "values.hpp"

namespace redkit {

// Something that an operator should know.
struct ClientEvent {
  // What happened, such as "lock_lost". The docs list them.
  std::string kind;
  // The lock, queue, cache or server that it is about.
  std::string name;
  // One sentence for a log.
  std::string message;
  // Otherwise it is a warning.
  bool is_error;
};

using Listener = std::function<void(const ClientEvent&)>;
using Counters = redkit_counters;

enum class WorkerState {
  running = REDKIT_WORKER_RUNNING,
  failing = REDKIT_WORKER_FAILING,
  stuck = REDKIT_WORKER_STUCK,
  stopping = REDKIT_WORKER_STOPPING,
  stopped = REDKIT_WORKER_STOPPED,
};

// A worker at one instant.
struct Health {
  WorkerState state;
  // How many handlers are running.
  std::size_t busy;
  // How long the oldest of them has run.
  std::chrono::milliseconds longest;
  // Why it is failing, or stopped by itself. Otherwise empty.
  std::string error;

  bool healthy() const noexcept { return state == WorkerState::running; }
};

namespace detail {

struct Hearing : std::enable_shared_from_this<Hearing> {
  Listener listener;

  static void call(const redkit_event* event, void* context) noexcept {
    // The listener may destroy the last copy of its client.
    const auto self = static_cast<Hearing*>(context)->shared_from_this();
    self->listener({event->kind, event->name, event->message, event->is_error});
  }
};

}  // namespace detail
}  // namespace redkit
