#include <atomic>

#include "check.hpp"

TEST(what_a_handler_throws_decides_the_outcome) {
  redkit::QueueOptions options;
  options.max_attempts = 2;
  options.backoff = 10ms;
  const auto queue = client.queue("q", options);
  queue.send_many({"rollback", "retry", "dead", "error"});
  std::vector<std::string> seen;
  {
    const auto worker = queue.consume([&](redkit::Message& message) {
      seen.emplace_back(message.data());
      if (message.data() == "rollback" && message.rollbacks() == 0) throw redkit::Rollback{};
      if (message.data() == "retry") throw redkit::Retry{1h};
      if (message.data() == "dead") throw redkit::DeadLetter{"why"};
      if (message.data() == "error") throw std::runtime_error("boom " + std::to_string(message.attempt()));
    });
    CHECK(eventually([&] { return has(queue, 0, 1, 2); }));
  }
  CHECK(seen == std::vector<std::string>{"rollback", "rollback", "retry", "dead", "error", "error"});
  const auto letters = queue.dead_letters();
  CHECK(letters[0].error == "why" && letters[1].error == "boom 2" && letters[1].died_at >= letters[1].sent_at);
  CHECK(queue.dead_letters(10, letters[0].cursor).at(0).id == letters[1].id);
  CHECK(queue.redrive() == 2 && queue.purge() == 3 && queue.purge_dead() == 0);
}

TEST(send_options_reach_the_queue) {
  const auto queue = client.queue("q");
  redkit::SendOptions later, urgent;
  later.at = std::chrono::system_clock::now() + 1h;
  later.dedupe_key = "k";
  urgent.priority = 9;
  urgent.group = "g";
  urgent.headers = {{"a", "1"}, {"b", "2"}};
  const auto id = queue.send("later", later);
  const std::vector<redkit::Outgoing> batch{{"again", later}, {"plain", {}}, {redkit::bytes("\0\xff", 2), urgent}};
  CHECK(queue.send_many(batch).at(0) == id && queue.cancel(id) && queue.peek().at(0).priority == 9);
  queue.pause();
  CHECK(queue.stats().paused && !queue.receive(0s));
  queue.resume();
  const auto message = queue.receive();
  CHECK(message->data() == std::string_view("\0\xff", 2) && message->kind() == redkit::Kind::bytes);
  CHECK(message->group() == "g" && message->headers() == urgent.headers && message->held());
  message->ack();
  CHECK(queue.receive()->data() == "plain");
  CHECK(eventually([&] { return has(queue, 1, 0, 0); }));
}

TEST(batch_handlers_run_on_several_threads) {
  const auto queue = client.queue("q");
  queue.send_many(std::vector<std::string>(12, "x"));
  std::atomic<int> together{0};
  redkit::ConsumeOptions options;
  options.concurrency = 4;
  options.batch_size = 3;
  const auto handler = [&](std::vector<redkit::Message>& batch) {
    ++together;
    CHECK(batch.size() == 3 && eventually([&] { return together == 4; }));
    batch[0].dead_letter("first");
  };
  const auto worker = queue.consume_batch(handler, options);
  CHECK(eventually([&] { return has(queue, 0, 0, 4); }));
}

TEST(a_stop_that_runs_out_of_time_signals_the_handler) {
  const auto queue = client.queue("q");
  queue.send("x");
  std::atomic<bool> started{false};
  const auto worker = queue.consume([&](redkit::Message& message) {
    started = true;
    CHECK(eventually([&] { return !message.held(); }));
  });
  CHECK(eventually([&] { return started.load(); }));
  worker.stop(20ms);
  CHECK(has(queue, 1, 0, 0) && queue.receive()->attempt() == 1);
}

TEST(a_handler_may_stop_its_own_worker) {
  const auto queue = client.queue("q");
  std::optional<redkit::Worker> worker;
  worker = queue.consume([&](redkit::Message&) { worker->stop(); });
  queue.send_many({"a", "b"});
  worker->wait();
  CHECK(has(queue, 1, 0, 0));
}

TEST(sigterm_stops_a_worker_cleanly) {
  const auto queue = client.queue("q");
  queue.send_many({"a", "b"});
  const auto worker = queue.consume([&](redkit::Message&) {
    CHECK(eventually([] {
      struct sigaction current {};
      return sigaction(SIGTERM, nullptr, &current) == 0 && current.sa_handler != SIG_DFL;
    }));
    std::raise(SIGTERM);
    std::this_thread::sleep_for(1s);
  });
  worker.wait();
  CHECK(has(queue, 1, 0, 0));
}

TEST(a_worker_drains_the_partitions_that_a_sender_opened) {
  redkit::QueueOptions options;
  options.partitions = 4;
  client.queue("q", options).send_many({"a", "b", "c", "d"});
  CHECK(throws<redkit::InvalidArgument>("4 partitions", [&] { return client.queue("q").send("x"); }));
  std::atomic<int> seen{0};
  const auto worker = client.queue("q").consume([&](redkit::Message&) { ++seen; });
  CHECK(eventually([&] { return seen == 4; }));
}
