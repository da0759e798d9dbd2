#pragma once

#include <initializer_list>

#include "worker.hpp"

namespace redkit {

// What is left empty has its default. All but max_length and partitions act where messages are consumed.
struct QueueOptions {
  // How long messages stay with a consumer that has died. Default: 30 s.
  std::optional<Duration> lease{};
  // A message is dead after this many failed attempts. Default: 10.
  std::optional<int> max_attempts{};
  // The delay before the first retry, which doubles each time. Default: 1 s.
  std::optional<Duration> backoff{};
  // The longest delay between retries. Default: 10 minutes.
  std::optional<Duration> max_backoff{};
  // A message is dead when it is rolled back more often than this.
  std::optional<int> max_rollbacks{};
  // Sends fail or wait while this many messages are waiting.
  std::optional<std::size_t> max_length{};
  // At most this many deliveries in any rate_period, over all consumers that set it.
  std::optional<std::size_t> rate_limit{};
  // Default: 1 s.
  std::optional<Duration> rate_period{};
  // Workers delete dead letters older than this. Default: they are kept.
  std::optional<Duration> dead_retention{};
  // Spreads it over this many slots of a Cluster. Senders must agree on it. Default: 1.
  std::optional<int> partitions{};
};

struct ConsumeOptions {
  // How many threads run the handler. Default: 1, which keeps the queue's order.
  std::optional<int> concurrency{};
  // A message whose handler runs for longer stops being held, and its attempt has failed.
  std::optional<Duration> time_limit{};
  // For consume_batch: the most messages that one call gets. Default: 100.
  std::optional<int> batch_size{};
};

using Stats = redkit_stats;

// A named queue that delivers each message until it is acked or dead. Copies are the same queue.
class Queue {
 public:
  explicit Queue(redkit_queue* handle) : handle_(handle, redkit_queue_free) {}

  // Returns the message's id once the server has it.
  std::string send(Body body, const SendOptions& options = {}, detail::Cancel cancel = {}) const {
    detail::Parcel parcel;
    parcel.add(body, options);
    return std::move(send(parcel, cancel).front());
  }

  // Sends a container of strings, Bodies or Outgoings, in order.
  template <class Messages = std::initializer_list<Body>>
  std::vector<std::string> send_many(const Messages& messages, detail::Cancel cancel = {}) const {
    detail::Parcel parcel;
    for (auto&& message : messages) {
      static_assert(std::is_lvalue_reference_v<decltype(message)>, "the messages must outlive the loop");
      parcel.add(message);
    }
    return send(parcel, cancel);
  }

  // Starts calling handler(Message&), from several threads if there is concurrency. A message is
  // done when the handler returns.
  template <class Handler>
  Worker consume(Handler handler, const ConsumeOptions& options = {}) const {
    return {start(options, false), [own = std::move(handler)](redkit_lane* lane, std::size_t) mutable {
              Message message{redkit_lane_message(lane, 0)};
              own(message);
            }};
  }

  // Like consume, with handler(std::vector<Message>&). What it does not settle gets its outcome.
  template <class Handler>
  Worker consume_batch(Handler handler, const ConsumeOptions& options = {}) const {
    return {start(options, true), [own = std::move(handler)](redkit_lane* lane, std::size_t count) mutable {
              std::vector<Message> batch;
              batch.reserve(count);
              for (std::size_t i = 0; i < count; ++i) batch.emplace_back(redkit_lane_message(lane, i));
              own(batch);
            }};
  }

  // Takes the next message, or nothing after `wait`.
  std::optional<Message> receive(std::optional<Duration> wait = {}, detail::Cancel cancel = {}) const {
    auto* message = get<redkit_message*>(redkit_queue_receive, detail::Millis{wait}.get(), cancel.handle);
    return message ? std::optional{Message{message}} : std::nullopt;
  }

  Stats stats() const { return get<Stats>(redkit_queue_stats); }
  // Copies of the messages that are next to be delivered, 10 by default.
  std::vector<Snapshot> peek(std::size_t limit = 0) const {
    return detail::take(get<redkit_page*>(redkit_queue_peek, limit));
  }
  // Stops deliveries to every consumer, until resume.
  void pause() const { detail::check(redkit_queue_set_paused(handle_.get(), true)); }
  void resume() const { detail::check(redkit_queue_set_paused(handle_.get(), false)); }
  // Removes a message that is delayed or behind others of its group, and says if it was.
  bool cancel(std::string_view id) const { return get<bool>(redkit_queue_cancel, detail::str(id)); }
  // Deletes the messages that are waiting or delayed, and returns how many.
  std::uint64_t purge() const { return get<std::uint64_t>(redkit_queue_purge); }

  // A page of dead letters, 100 by default, oldest first, from just after a cursor.
  std::vector<Snapshot> dead_letters(std::size_t limit = 0, std::string_view after = {}) const {
    return detail::take(get<redkit_page*>(redkit_queue_dead_letters, limit, detail::str(after)));
  }
  // Queues the dead letters again, with their attempts restored, and returns how many.
  std::uint64_t redrive() const { return get<std::uint64_t>(redkit_queue_redrive); }
  // Deletes the dead letters, and returns how many.
  std::uint64_t purge_dead() const { return get<std::uint64_t>(redkit_queue_purge_dead); }

  const redkit_queue* handle() const noexcept { return handle_.get(); }

 private:
  template <class Result, class Function, class... Args>
  Result get(Function function, Args... args) const {
    return detail::get<Result>(function, handle_.get(), args...);
  }

  std::vector<std::string> send(const detail::Parcel& parcel, detail::Cancel cancel) const {
    std::vector<redkit_id> ids(parcel.items.size());
    detail::check(redkit_queue_send(handle_.get(), parcel.items.data(), ids.size(), cancel.handle, ids.data()));
    std::vector<std::string> texts;
    texts.reserve(ids.size());
    for (const auto& id : ids) texts.emplace_back(id.text);
    return texts;
  }

  redkit_worker* start(const ConsumeOptions& options, bool batches) const {
    detail::Options named;
    named.add("concurrency", options.concurrency).add("time_limit", options.time_limit).add("batch_size", options.batch_size);
    return get<redkit_worker*>(redkit_worker_new, named.get(), batches);
  }

  std::shared_ptr<redkit_queue> handle_;
};

}  // namespace redkit
