#pragma once

#include "lock.hpp"
#include "pipeline.hpp"
#include "pubsub.hpp"
#include "queue.hpp"
#include "scan.hpp"

namespace redkit {

// What is left empty has its default.
struct ClientOptions {
  // Goes in front of every lock's and queue's name.
  std::optional<std::string> name_space{};
  // How long a call tries to reach the server, or bears its silence. Default: 5 s.
  std::optional<Duration> timeout{};
  // Use locks and queues even where the server may evict their keys.
  std::optional<bool> allow_eviction{};
  // How many blocking commands, long pipelines and transactions can run at once. Default: 128.
  std::optional<int> pool_size{};
  // How many of their connections stay open when idle. Default: 32.
  std::optional<int> pool_idle{};
  // How long one waits for a free connection. Default: 5 s.
  std::optional<Duration> pool_wait{};
  // How many replicas must have a grant, a renewal or a send. Default: one, if there are any.
  std::optional<int> replicas{};
};

// A handle on one server. Copies are the same client, and any thread may use it.
class Client : public Commands<Client> {
 public:
  // Connects on first use, to $REDIS_URL.
  explicit Client(const ClientOptions& options = {}) : Client(redkit_str{}, options) {}
  // Connects on first use.
  explicit Client(std::string_view url, const ClientOptions& options = {}) : Client(detail::str(url), options) {}

  // Connects now, to find a wrong address or password early.
  void connect() const { detail::check(redkit_client_connect(handle_.get())); }

  // Replaces the URL's credentials. An empty user means none. Held locks and workers carry on.
  void set_credentials(std::string_view user, std::string_view password) const {
    detail::check(redkit_client_set_credentials(handle_.get(), detail::str(user), detail::str(password)));
  }

  using Commands::call;
  Reply call(const Args& command, const CancelToken& cancel) const {
    return send(detail::Line{command}, cancel);
  }

  // Gathers commands to send together.
  Pipeline pipeline() const { return Pipeline{detail::get<redkit_pipeline*>(redkit_pipeline_new, handle_.get(), false)}; }
  // A pipeline that runs as one step, with MULTI and EXEC.
  Pipeline atomic_pipeline() const { return Pipeline{detail::get<redkit_pipeline*>(redkit_pipeline_new, handle_.get(), true)}; }

  // Has add(Pipeline&, item) put each item's commands on a pipeline, which is sent whenever it is
  // full. `progress` gets the number of items loaded so far, and the result is the total.
  template <class Items, class Add>
  std::size_t bulk_load(Items&& items, Add add, const std::function<void(std::size_t)>& progress = {}) const {
    return pipeline().load(items, add, progress);
  }

  // Runs function(Reads&, Writes&), again if what it read has changed, and commits its writes.
  template <class Function>
  auto transaction(Function function, const TransactionOptions& options = {}) const {
    return detail::transact(redkit_client_transaction, handle_.get(), function, options);
  }

  // Deletes any number of keys, in slices, and returns how many existed.
  std::uint64_t delete_many(const Args& keys) const {
    return detail::get<std::uint64_t>(redkit_client_delete_many, handle_.get(), detail::Line{keys}.get());
  }
  // Deletes the keys that match a glob, without holding up the server, and returns how many.
  std::uint64_t delete_matching(std::string_view pattern) const {
    return detail::get<std::uint64_t>(redkit_client_delete_matching, handle_.get(), detail::str(pattern));
  }

  // Ranges over the keys, a set, a hash and a sorted set.
  Scan<std::string> scan(const ScanOptions& options = {}) const { return {handle_.get(), {"SCAN"}, options}; }
  Scan<std::string> sscan(const Arg& key, const ScanOptions& options = {}) const {
    return {handle_.get(), {"SSCAN", key}, options};
  }
  Scan<std::pair<std::string, std::string>> hscan(const Arg& key, const ScanOptions& options = {}) const {
    return {handle_.get(), {"HSCAN", key}, options};
  }
  Scan<std::pair<std::string, double>> zscan(const Arg& key, const ScanOptions& options = {}) const {
    return {handle_.get(), {"ZSCAN", key}, options};
  }

  // Subscribes. Up to `buffer` messages, 10,000 by default, wait for a slow reader.
  Subscription subscribe(const Args& channels, const Args& patterns = {}, std::optional<std::size_t> buffer = {}) const {
    return Subscription{detail::get<redkit_subscription*>(redkit_subscription_new, handle_.get(), detail::Line{channels}.get(), detail::Line{patterns}.get(), detail::Options{}.add("buffer", buffer).get())};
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
        .add("dead_retention", options.dead_retention)
        .add("partitions", options.partitions);
    return Queue{detail::get<redkit_queue*>(redkit_queue_new, handle_.get(), detail::str(name), named.get())};
  }

  // Stops workers as Worker::stop does, releases guards, and disconnects.
  void close(std::optional<Duration> timeout = {}) const {
    detail::check(redkit_client_close(handle_.get(), detail::Millis{timeout}.get()));
  }

 private:
  friend Commands;

  Reply send(const detail::Line& line, detail::Cancel cancel = {}) const {
    return detail::take(detail::get<redkit_reply*>(redkit_client_call, handle_.get(), line.get(), cancel.handle));
  }
  template <class Result>
  Result command(const detail::Line& line) const {
    return send(line).as<Result>();
  }

  Client(redkit_str url, const ClientOptions& options) {
    detail::Options named;
    named.add("namespace", options.name_space).add("timeout", options.timeout).add("allow_eviction", options.allow_eviction).add("pool_size", options.pool_size).add("pool_idle", options.pool_idle).add("pool_wait", options.pool_wait).add("replicas", options.replicas);
    handle_.reset(detail::get<redkit_client*>(redkit_client_new, url, named.get()), redkit_client_free);
  }

  std::shared_ptr<redkit_client> handle_;
};

}  // namespace redkit
