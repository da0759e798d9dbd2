#pragma once

#include "cache.hpp"
#include "inspect.hpp"
#include "limiter.hpp"
#include "lock.hpp"
#include "monitor.hpp"
#include "pipeline.hpp"
#include "pubsub.hpp"
#include "queue.hpp"
#include "scan.hpp"

namespace redkit {

// What is left empty has its default.
struct ClientOptions {
  // Goes in front of the name of every lock, queue, cache, filter and limiter.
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
  // How many replicas must have a write. Default: all with Sentinel or Cluster, else one if any.
  std::optional<int> replicas{};
  // A lock or a message that is held for this long is reported. Default: 10 minutes.
  std::optional<Duration> warn_after{};
  // Gets events one at a time, on a thread of its own, until the last copy of the client is destroyed.
  // It must not throw. Default: they go to standard error.
  Listener on_event{};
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

  // What it has done in this process so far. It costs no round trip.
  Counters counters() const noexcept { return redkit_client_counters(handle_.get()); }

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

  // The mutex whose key is `name`.
  Lock lock(std::string_view name, const LockOptions& options = {}) const {
    return Lock{ask<redkit_lock*>(redkit_lock_new, detail::str(name), detail::named(options).get())};
  }
  // The read-write lock whose key is `name`.
  RwLock rwlock(std::string_view name, const LockOptions& options = {}) const {
    const auto side = [&](bool write) {
      return Lock{ask<redkit_lock*>(redkit_rwlock_new, detail::str(name), write, detail::named(options).get())};
    };
    return {side(false), side(true)};
  }
  // The semaphore whose key is `name`. Each acquire takes `weight` of its permits, on whose number all must agree.
  Lock semaphore(std::string_view name, int permits, int weight = 1, const LockOptions& options = {}) const {
    auto named = detail::named(options);
    named.add("permits", std::optional{permits}).add("weight", std::optional{weight});
    return Lock{ask<redkit_lock*>(redkit_semaphore_new, detail::str(name), named.get())};
  }
  // The mutexes of all these names as one. Such locks cannot deadlock each other.
  Lock multi_lock(const Args& names, const LockOptions& options = {}) const {
    return Lock{ask<redkit_lock*>(redkit_multi_lock_new, detail::Line{names}.get(), detail::named(options).get())};
  }

  // Who holds the lock of this name, whatever its kind, and who waits for it.
  LockState inspect_lock(std::string_view name) const {
    return detail::take(ask<redkit_lock_state*>(redkit_client_inspect_lock, detail::str(name)));
  }
  // Stops its holders from renewing, and returns how many. Their leases then run out.
  std::uint64_t revoke_lock(std::string_view name) const { return ask<std::uint64_t>(redkit_client_revoke_lock, detail::str(name)); }

  Cache cache(std::string_view name, const CacheOptions& options = {}) const {
    detail::Options named;
    named.add("ttl", options.ttl).add("jitter", options.jitter).add("stale", options.stale);
    named.add("miss_ttl", options.miss_ttl).add("wait", options.wait).add("max_load", options.max_load);
    const auto* filter = options.bloom ? options.bloom->handle() : nullptr;
    return Cache{ask<redkit_cache*>(redkit_cache_new, detail::str(name), filter, named.get())};
  }
  // With `capacity` items in it, it wrongly says yes to `error_rate` of the others, 0.01 by default.
  Bloom bloom(std::string_view name, std::size_t capacity, std::optional<double> error_rate = {}) const {
    detail::Options named;
    named.add("capacity", std::optional{capacity}).add("error_rate", error_rate);
    return Bloom{ask<redkit_bloom*>(redkit_bloom_new, detail::str(name), named.get())};
  }
  // Each key gains `limit` units every `per`, 1 s by default, and saves up to `burst`, by default the same.
  RateLimiter rate_limiter(std::string_view name, std::size_t limit, std::optional<Duration> per = {},
                           std::optional<std::size_t> burst = {}) const {
    detail::Options named;
    named.add("limit", std::optional{limit}).add("per", per).add("burst", burst);
    return RateLimiter{ask<redkit_limiter*>(redkit_limiter_new, detail::str(name), named.get())};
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

  const redkit_client* handle() const noexcept { return handle_.get(); }

 private:
  friend Commands;

  template <class Value, class Function, class... Arguments>
  Value ask(Function function, Arguments... arguments) const {
    return detail::get<Value>(function, handle_.get(), arguments...);
  }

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
    named.add("warn_after", options.warn_after);
    const auto hearing = std::make_shared<detail::Hearing>();
    hearing->listener = options.on_event;
    handle_.reset(detail::get<redkit_client*>(redkit_client_new, url, named.get()),
                  [hearing](redkit_client* client) { redkit_client_free(client); });
    if (hearing->listener) detail::check(redkit_client_on_event(handle_.get(), detail::Hearing::call, hearing.get()));
  }

  std::shared_ptr<redkit_client> handle_;
};

}  // namespace redkit
