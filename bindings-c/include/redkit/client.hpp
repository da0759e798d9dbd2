#pragma once

#include "lock.hpp"
#include "queue.hpp"
#include "reply.hpp"

namespace redkit {

// What is left empty has its default.
struct ClientOptions {
  // Goes in front of every lock's and queue's name.
  std::optional<std::string> name_space{};
  // How long a call tries to reach the server, or bears its silence. Default: 5 s.
  std::optional<Duration> timeout{};
  // Use locks and queues even where the server may evict their keys.
  std::optional<bool> allow_eviction{};
};

// A handle on one server. Copies are the same client, and any thread may use it.
class Client {
 public:
  // Connects on first use, to $REDIS_URL.
  explicit Client(const ClientOptions& options = {}) : Client(redkit_str{}, options) {}
  // Connects on first use.
  explicit Client(std::string_view url, const ClientOptions& options = {}) : Client(detail::str(url), options) {}

  // Connects now, to find a wrong address or password early.
  void connect() const { detail::check(redkit_client_connect(handle_.get())); }

  // Runs any command, once.
  Reply call(const std::vector<std::string_view>& command, detail::Cancel cancel = {}) const {
    std::vector<redkit_str> args;
    for (const auto arg : command) args.push_back(detail::str(arg));
    return detail::take(detail::get<redkit_reply*>(redkit_client_call, handle_.get(), args.data(), args.size(), cancel.handle));
  }

  // The lock whose key is `name`.
  Lock lock(std::string_view name, const LockOptions& options = {}) const {
    detail::Options named;
    named.add("lease", options.lease).add("wait", options.wait).add("max_hold", options.max_hold).add("holder", options.holder);
    return Lock{detail::get<redkit_lock*>(redkit_lock_new, handle_.get(), detail::str(name), named.get())};
  }

  // The queue whose list of ready messages is `name`.
  Queue queue(std::string_view name, const QueueOptions& options = {}) const {
    detail::Options named;
    named.add("lease", options.lease)
        .add("max_attempts", options.max_attempts)
        .add("backoff", options.backoff)
        .add("max_backoff", options.max_backoff)
        .add("max_rollbacks", options.max_rollbacks)
        .add("max_length", options.max_length)
        .add("rate_limit", options.rate_limit)
        .add("rate_period", options.rate_period)
        .add("dead_retention", options.dead_retention);
    return Queue{detail::get<redkit_queue*>(redkit_queue_new, handle_.get(), detail::str(name), named.get())};
  }

  // Stops workers as Worker::stop does, releases guards, and disconnects.
  void close(std::optional<Duration> timeout = {}) const {
    detail::check(redkit_client_close(handle_.get(), detail::Millis{timeout}.get()));
  }

 private:
  Client(redkit_str url, const ClientOptions& options) {
    detail::Options named;
    named.add("namespace", options.name_space).add("timeout", options.timeout).add("allow_eviction", options.allow_eviction);
    handle_.reset(detail::get<redkit_client*>(redkit_client_new, url, named.get()), redkit_client_free);
  }

  std::shared_ptr<redkit_client> handle_;
};

}  // namespace redkit
